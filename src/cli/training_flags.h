#pragma once

#include "options/option_set.h"
#include "training/trainer.h"

namespace salvo {

// Those that `train` and `loop` share, but for the backend's.
void DeclareTrainingFlags(OptionSet& flags, TrainingOptions& options, Toggle& tensor_cores);

// Takes the starting network from the request, checks the options, and makes this rank's devices.
absl::StatusOr<TrainingDevices> PrepareTraining(TrainingOptions& options, BackendRequest& request,
                                                Toggle tensor_cores, Cluster& cluster);

}  // namespace salvo
