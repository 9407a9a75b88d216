#include "cli/ranks.h"

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "cli/subcommands.h"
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

}  // namespace salvo
