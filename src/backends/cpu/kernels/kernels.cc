#include "backends/cpu/kernels/kernels.h"

#include "backends/cpu/kernels/targets.h"
#include "system/machine.h"

#define HWY_TARGET_INCLUDE "backends/cpu/kernels/kernels.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/attention-inl.h"
#include "backends/cpu/kernels/convolution-inl.h"
#include "backends/cpu/kernels/input-inl.h"
#include "backends/cpu/kernels/layout-inl.h"

namespace salvo::cpu::HWY_NAMESPACE {

// In arithmetic.cc and training_kernels.cc, which compile beside this file.
Arithmetics MakeArithmetics(DotProducts use);
HostKernels MakeInstructionKernels();

Kernels MakeKernels(const char* name, DotProducts use) {
  return {name,
          kBlock,
          MakeArithmetics(use),
          TransformFilters,
          ConvolveInput,
          Convolve,
          Dense,
          Attend,
          Dot,
          ConvolveAt,
          ToPlain,
          FromPlain,
          MakeInstructionKernels()};
}

}  // namespace salvo::cpu::HWY_NAMESPACE

#if HWY_ONCE
namespace salvo::cpu {
namespace {

struct InstructionSet {
  const char* name;
  Kernels (*make)(const char*, DotProducts);  // Null on another kind of processor.
  int64_t target;
  DotProducts needs = {};
};

const InstructionSet kSets[] = {
    {"amx",
     HWY_CHOOSE_AVX3(MakeKernels),
     HWY_AVX3,
     {.avx512_vnni = true, .avx512_bf16 = true, .amx_int8 = true}},
    {"avx512-amd",
     HWY_CHOOSE_AVX3(MakeKernels),
     HWY_AVX3,
     {.avx512_vnni = true, .avx512_bf16 = true, .spare_adders = true}},
    {"avx512-bf16",
     HWY_CHOOSE_AVX3(MakeKernels),
     HWY_AVX3,
     {.avx512_vnni = true, .avx512_bf16 = true}},
    {"avx512-vnni", HWY_CHOOSE_AVX3(MakeKernels), HWY_AVX3, {.avx512_vnni = true}},
    {"avx512", HWY_CHOOSE_AVX3(MakeKernels), HWY_AVX3},
    {"avx2-vnni", HWY_CHOOSE_AVX2(MakeKernels), HWY_AVX2, {.avx_vnni = true}},
    {"avx2", HWY_CHOOSE_AVX2(MakeKernels), HWY_AVX2},
    {"sse4", HWY_CHOOSE_SSE4(MakeKernels), HWY_SSE4},
    {"neon-dot", HWY_CHOOSE_NEON(MakeKernels), HWY_NEON, {.neon_dot = true}},
    {"neon", HWY_CHOOSE_NEON(MakeKernels), HWY_NEON},
    {"baseline", &HWY_STATIC_DISPATCH(MakeKernels), HWY_STATIC_TARGET}};

}  // namespace

std::vector<std::string> InstructionSetNames() {
  std::vector<std::string> names;
  for (const InstructionSet& set : kSets) {
    if (set.make) names.emplace_back(set.name);
  }
  return names;
}

std::vector<Kernels> AvailableKernels() {
  const DotProducts has = AvailableDotProducts();
  std::vector<Kernels> sets;
  for (const auto& [name, make, target, needs] : kSets) {
    if (make && ((hwy::SupportedTargets() | HWY_STATIC_TARGET) & target) &&
        has.avx512_vnni >= needs.avx512_vnni && has.avx512_bf16 >= needs.avx512_bf16 &&
        has.avx_vnni >= needs.avx_vnni && has.neon_dot >= needs.neon_dot &&
        has.amx_int8 >= needs.amx_int8 && has.spare_adders >= needs.spare_adders) {
      sets.push_back(make(name, needs));
    }
  }
  return sets;
}

}  // namespace salvo::cpu
#endif
