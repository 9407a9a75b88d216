// Finds, checks and combines backends by the names and options that a user gives.
#pragma once

#include <span>

#include "backends/backend_kind.h"
#include "neural/backend_loader.h"

namespace salvo {

// Salvo's own backends. Those that `auto` tries come first, from the best.
std::span<const BackendKind* const> BackendKinds();
// Null if none has that name.
const BackendKind* FindBackendKind(std::string_view name);
// With `auto`, and the names of lc0's backends that stand for one of ours.
std::vector<std::string> BackendNames();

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
