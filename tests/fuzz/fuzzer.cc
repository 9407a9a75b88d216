// For libFuzzer: see scripts/fuzz.
#include <cstdint>
#include <iostream>

#include "fuzz/targets.h"
#include "system/files.h"

namespace {

const salvo::FuzzTarget* target = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const std::string name = salvo::EnvironmentOr("SALVO_FUZZ_TARGET", "");
  for (const salvo::FuzzTarget& each : salvo::FuzzTargets()) {
    if (name == each.name) target = &each;
  }
  if (target && salvo::WriteFile("corpus/" + name + "/sample", target->sample()).ok()) return 0;
  std::cerr << "SALVO_FUZZ_TARGET must name a target, and a folder in corpus/\n";
  std::exit(1);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  target->run({data, data + size});
  return 0;
}
