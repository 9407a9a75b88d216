// What the commands `train` and `loop` have in common.
#pragma once

#include "options/option_set.h"
#include "runs/run_folder.h"
#include "training/trainer.h"

namespace salvo {

// Those that `train` and `loop` share, but for the backend's.
void DeclareTrainingFlags(OptionSet& flags, TrainingOptions& options, Toggle& tensor_cores);

// Has the leader check the run's folder against these flags and the data, or record them in it.
absl::Status OpenTrainingFolder(const OptionSet& flags, const TrainingOptions& options,
                                RunFolder& folder, Cluster& cluster);

// Takes the starting network from the request, checks the options, and makes this rank's devices.
absl::StatusOr<TrainingDevices> PrepareTraining(TrainingOptions& options, BackendRequest& request,
                                                Toggle tensor_cores, Cluster& cluster);

}  // namespace salvo
