#pragma once

#include "absl/functional/function_ref.h"
#include "neural/backend_loader.h"
#include "system/cluster.h"

namespace salvo {

// Joins any cluster, and catches interrupts. A job that fails on one rank ends them all, unless it
// gives Cancelled, which it must do on every rank.
absl::Status RunOnRanks(absl::FunctionRef<absl::Status(Cluster&)> job);

// Unless the request says otherwise, the ranks of a machine share out its cores and its GPUs.
void ClaimShareOfMachine(const Cluster& cluster, BackendRequest& request);

}  // namespace salvo
