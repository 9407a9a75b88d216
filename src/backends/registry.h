// Finds, checks and combines backends by the names and options that a user gives.
#pragma once

#include "backends/backend_names.h"
#include "neural/backend_loader.h"

namespace salvo {

// A BackendLoader.
MadeBackend LoadBackend(const BackendRequest& request, const Notifier& notify);

// With no fallback, and no comparison with the processor.
MadeBackend MakeUncheckedBackend(const BackendKind& kind, const std::string& options,
                                 Network network, int cores);

// The request's weights play no part.
absl::StatusOr<TrainingDevices> LoadTrainingDevices(const BackendRequest& request,
                                                    TrainingPrecision precision,
                                                    Toggle tensor_cores, const Notifier& notify);

// The name of that card, by the first interface that has it.
absl::StatusOr<std::string> DescribeGpu(int index);

// Unless the request says otherwise, the ranks of a machine share out its cores and its GPUs.
void ClaimShareOfMachine(const Cluster& cluster, BackendRequest& request);

}  // namespace salvo
