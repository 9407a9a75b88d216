#include "system/cluster.h"

#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "system/files.h"
#include "system/machine.h"
#include "system/shared_library.h"

namespace salvo {
namespace {

bool IsSet(const char* variable) { return !EnvironmentOr(variable, "").empty(); }

// `srun --pty bash` makes the shell the first task of a step. What is typed there inherits the
// step's variables, but is not one of its tasks.
bool IsTypedIntoSlurmShell() {
  return IsSet("SLURM_PTY_PORT") && EnvironmentOr("SLURM_PROCID", "0") == "0" &&
         EnvironmentOr("SLURM_TASK_PID", "") != absl::StrCat(getpid());
}

// As the launcher tells it: Open MPI's, MPICH's and its relatives', or Slurm's.
std::string LaunchedRanks() {
  if (IsSet("OMPI_COMM_WORLD_SIZE")) return EnvironmentOr("OMPI_COMM_WORLD_SIZE", "");
  // Slurm may set PMI_SIZE too, but only MPICH's launcher adds MPI_LOCALNRANKS.
  if (IsTypedIntoSlurmShell() && !IsSet("MPI_LOCALNRANKS")) return "1";
  return EnvironmentOr("PMI_SIZE", EnvironmentOr("SLURM_STEP_NUM_TASKS", "1"));
}

// It lies beside the program in a build folder, and in lib/salvo once installed.
absl::StatusOr<SharedLibrary> OpenMpiModule() {
  for (const char* folder : {".", "../lib/salvo"}) {
    const std::filesystem::path path = ExecutableDirectory() / folder / "salvo-mpi.so";
    std::error_code ignored;
    // MPI's own plug-ins must be able to see its symbols.
    if (std::filesystem::exists(path, ignored))
      return SharedLibrary::Open(path.string(), /*global=*/true);
  }
  return absl::NotFoundError("salvo-mpi.so is absent; build Salvo where MPI's headers are");
}

}  // namespace

absl::StatusOr<std::unique_ptr<Cluster>> Cluster::Join() {
  const std::string ranks = LaunchedRanks();
  if (ranks == "1") return std::make_unique<Cluster>();
  const absl::StatusOr<SharedLibrary> module = OpenMpiModule();
  if (!module.ok()) {
    return absl::FailedPreconditionError(
        absl::StrCat("several ranks need MPI: ", module.status().message()));
  }
  decltype(&SalvoNewMpiCluster) make = nullptr;
  RETURN_IF_ERROR(module->Find("SalvoNewMpiCluster", make));
  std::unique_ptr<Cluster> cluster(make());
  if (!cluster) return absl::FailedPreconditionError("this MPI was built without threads");
  if (cluster->size() > 1) return cluster;
  return absl::FailedPreconditionError(
      absl::StrCat("MPI sees only one of the ", ranks,
                   " ranks; start them with the mpirun of the MPI that Salvo was built with, or "
                   "with srun --mpi=pmix"));
}

bool Cluster::Any(bool condition) {
  double count = condition ? 1 : 0;
  Sum({&count, 1});
  return count > 0;
}

}  // namespace salvo
