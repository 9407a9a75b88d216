#pragma once

#include "backends/cuda/cuda_backend.h"
#include "options/option_set.h"
#include "training/trainer.h"

namespace salvo {

// Those that `train` and `loop` share, but for the backend's.
void DeclareTrainingFlags(OptionSet& flags, TrainingOptions& options, cuda::Choice& tensor_cores);

// Takes the starting network from the request, checks the options, and makes this rank's devices.
absl::StatusOr<TrainingDevices> PrepareTraining(TrainingOptions& options, BackendRequest& request,
                                                cuda::Choice tensor_cores, Cluster& cluster);

}  // namespace salvo
