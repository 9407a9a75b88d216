#include "system/cluster.h"

#include <algorithm>
#include <deque>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/bfloat16.h"
#include "base/status_macros.h"
#include "system/files.h"
#include "system/shared_library.h"

namespace salvo {
namespace {

bool IsUnderLauncher() {
  return EnvironmentOr("OMPI_COMM_WORLD_SIZE", EnvironmentOr("SLURM_STEP_NUM_TASKS", "1")) != "1";
}

void AddBfloat16(void* in, void* in_and_out, int* count, void** /*type*/) {
  auto* const sums = static_cast<uint16_t*>(in_and_out);
  for (int i = 0; i < *count; ++i) {
    sums[i] = ToBfloat16(FromBfloat16(sums[i]) + FromBfloat16(static_cast<uint16_t*>(in)[i]));
  }
}

}  // namespace

// Open MPI's binary interface since version 3, spelt out so that building Salvo needs no MPI. Its
// handles are pointers, and the predefined ones are the addresses of its symbols.
struct Cluster::Mpi {
  using Handle = void*;

  static constexpr int kThreadSerialized = 2;
  static constexpr int kSharedMemory = 0;
  static void* InPlace() {
    return reinterpret_cast<void*>(1);
  }  // NOLINT(performance-no-int-to-ptr)

  struct NarrowSum {
    std::span<float> values;
    std::vector<uint16_t> bits;
  };

  absl::Status Load() {
    ASSIGN_OR_RETURN(const SharedLibrary library,
                     SharedLibrary::Open("libmpi.so.40", /*global=*/true));
    absl::Status status;
    const auto find = [&](const char* name, auto*& to) { status.Update(library.Find(name, to)); };
    find("MPI_Init_thread", init);
    find("MPI_Finalize", finalize);
    find("MPI_Abort", abort);
    find("MPI_Comm_rank", rank);
    find("MPI_Comm_size", size);
    find("MPI_Comm_split_type", split);
    find("MPI_Op_create", create_operation);
    find("MPI_Bcast", broadcast);
    find("MPI_Allreduce", reduce);
    find("MPI_Iallreduce", start_reducing);
    find("MPI_Testall", test_all);
    find("MPI_Waitall", wait_all);
    find("ompi_mpi_comm_world", world);
    find("ompi_mpi_info_null", no_info);
    find("ompi_mpi_byte", byte);
    find("ompi_mpi_uint16_t", uint16);
    find("ompi_mpi_float", float32);
    find("ompi_mpi_double", float64);
    find("ompi_mpi_op_sum", sum);
    return status;
  }

  // A failure in any of these ends the job, with MPI's own message.
  int (*init)(int*, char***, int, int*);
  int (*finalize)();
  int (*abort)(Handle, int);
  int (*rank)(Handle, int*);
  int (*size)(Handle, int*);
  int (*split)(Handle, int, int, Handle, Handle*);
  int (*create_operation)(void (*)(void*, void*, int*, Handle*), int, Handle*);
  int (*broadcast)(void*, int, Handle, int, Handle);
  int (*reduce)(const void*, void*, int, Handle, Handle, Handle);
  int (*start_reducing)(const void*, void*, int, Handle, Handle, Handle, Handle*);
  int (*test_all)(int, Handle*, int*, void*);
  int (*wait_all)(int, Handle*, void*);
  Handle world, no_info, byte, uint16, float32, float64, sum, narrow_sum;

  std::vector<Handle> requests;
  std::deque<NarrowSum> narrow_sums;
};

absl::StatusOr<std::unique_ptr<Cluster>> Cluster::Join() {
  auto cluster = std::make_unique<Cluster>();
  if (!IsUnderLauncher()) return cluster;
  auto mpi = std::make_unique<Mpi>();
  if (const absl::Status status = mpi->Load(); !status.ok()) {
    return absl::FailedPreconditionError(
        absl::StrCat("several ranks need Open MPI: ", status.message()));
  }
  int threading = 0;
  mpi->init(nullptr, nullptr, Mpi::kThreadSerialized, &threading);
  mpi->rank(mpi->world, &cluster->rank_);
  mpi->size(mpi->world, &cluster->size_);
  Mpi::Handle machine = nullptr;
  mpi->split(mpi->world, Mpi::kSharedMemory, 0, mpi->no_info, &machine);
  mpi->rank(machine, &cluster->local_rank_);
  mpi->size(machine, &cluster->local_size_);
  mpi->create_operation(AddBfloat16, /*commutes=*/1, &mpi->narrow_sum);
  cluster->mpi_ = std::move(mpi);
  if (cluster->size_ == 1) {
    return absl::FailedPreconditionError(
        "Open MPI sees only one of the ranks; try srun --mpi=pmix");
  }
  if (threading < Mpi::kThreadSerialized) {
    return absl::FailedPreconditionError("this Open MPI was built without threads");
  }
  return cluster;
}

Cluster::Cluster() = default;

Cluster::~Cluster() {
  if (mpi_) mpi_->finalize();
}

void Cluster::Broadcast(std::string& bytes) {
  if (!mpi_) return;
  constexpr uint64_t kPiece = 1 << 30;
  uint64_t size = bytes.size();
  mpi_->broadcast(&size, sizeof(size), mpi_->byte, 0, mpi_->world);
  bytes.resize(size);
  for (uint64_t at = 0; at < size; at += kPiece) {
    mpi_->broadcast(&bytes[at], static_cast<int>(std::min(kPiece, size - at)), mpi_->byte, 0,
                    mpi_->world);
  }
}

void Cluster::Sum(std::span<double> values) {
  if (!mpi_) return;
  mpi_->reduce(Mpi::InPlace(), values.data(), static_cast<int>(values.size()), mpi_->float64,
               mpi_->sum, mpi_->world);
}

bool Cluster::Any(bool condition) {
  double count = condition ? 1 : 0;
  Sum({&count, 1});
  return count > 0;
}

void Cluster::StartSum(std::span<float> values, bool narrow) {
  if (!mpi_) return;
  void* data = values.data();
  if (narrow) {
    std::vector<uint16_t> bits(values.size());
    std::ranges::transform(values, bits.begin(), ToBfloat16);
    mpi_->narrow_sums.push_back({values, std::move(bits)});
    data = mpi_->narrow_sums.back().bits.data();
  }
  mpi_->start_reducing(Mpi::InPlace(), data, static_cast<int>(values.size()),
                       narrow ? mpi_->uint16 : mpi_->float32, narrow ? mpi_->narrow_sum : mpi_->sum,
                       mpi_->world, &mpi_->requests.emplace_back());
  // Earlier sums advance only within MPI's calls.
  int done = 0;
  mpi_->test_all(static_cast<int>(mpi_->requests.size()), mpi_->requests.data(), &done, nullptr);
}

void Cluster::FinishSums() {
  if (!mpi_ || mpi_->requests.empty()) return;
  mpi_->wait_all(static_cast<int>(mpi_->requests.size()), mpi_->requests.data(), nullptr);
  mpi_->requests.clear();
  for (const auto& [values, bits] : mpi_->narrow_sums) {
    std::ranges::transform(bits, values.begin(), FromBfloat16);
  }
  mpi_->narrow_sums.clear();
}

void Cluster::Abort() {
  if (mpi_) mpi_->abort(mpi_->world, 1);
  std::_Exit(1);
}

}  // namespace salvo
