#pragma once

#include "backends/backend_options.h"
#include "neural/learning/training_device.h"

namespace salvo {

// One for each core. In fp16 and bf16 they round as a GPU would, which gains no speed.
absl::StatusOr<TrainingDevices> MakeCpuTrainingDevices(TrainingPrecision precision,
                                                       BackendOptions& options, int cores);

}  // namespace salvo
