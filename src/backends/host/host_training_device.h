// Training in ordinary memory, for any backend that can carry out instructions there.
#pragma once

#include "backends/backend_kind.h"

namespace salvo {

// They work in fp32.
struct HostKernels {
  void (*run)(const graph::Instruction&, float* scratch);
  void (*run_for_examples)(const formula::ForExamples&);
  size_t (*scratch_size)(const graph::Instruction&);  // In floats.
};

// One for each thread. In fp16 and bf16 they round as a GPU would, which gains no speed.
absl::StatusOr<TrainingDevices> MakeHostTrainingDevices(const BackendSetup& setup,
                                                        const TrainingSettings& settings,
                                                        const std::string& name,
                                                        const HostKernels& kernels);

}  // namespace salvo
