// Runs a command on every rank of a cluster.
#pragma once

#include "absl/functional/function_ref.h"
#include "system/cluster.h"

namespace salvo {

// Joins any cluster, and catches interrupts. A job that fails on one rank ends them all, unless it
// gives Cancelled, which it must do on every rank.
absl::Status RunOnRanks(absl::FunctionRef<absl::Status(Cluster&)> job);

}  // namespace salvo
