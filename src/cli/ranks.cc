#include "cli/ranks.h"

#include <thread>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "backends/cuda/cuda_backend.h"
#include "base/status_macros.h"
#include "cli/subcommands.h"
#include "system/machine.h"
#include "system/terminal.h"

namespace salvo {

absl::Status RunOnRanks(absl::FunctionRef<absl::Status(Cluster&)> job) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Cluster> cluster, Cluster::Join());
  CatchInterrupts();
  absl::Status status = job(*cluster);
  if (status.ok() || cluster->size() == 1) return status;
  if (absl::IsCancelled(status)) return cluster->leads() ? status : absl::OkStatus();
  PrintNotice(absl::StrCat("salvo: rank ", cluster->rank(), ": ", status.message()));
  cluster->Abort();
  return status;
}

void ClaimShareOfMachine(const Cluster& cluster, BackendRequest& request) {
  if (cluster.local_size() == 1) return;
  const int share = static_cast<int>(std::thread::hardware_concurrency()) / cluster.local_size();
  const bool has_gpu = cuda::DescribeDevice(0).ok();
  if (request.threads == 0) request.threads = std::clamp(has_gpu ? 2 : share, 1, AvailableCores());
  // A scheduler may show each rank only its own GPU.
  if (!absl::StrContains(request.options, "gpu") &&
      cuda::DescribeDevice(cluster.local_rank()).ok()) {
    request.options = absl::StrCat("gpu=", cluster.local_rank(), ",", request.options);
  }
}

}  // namespace salvo
