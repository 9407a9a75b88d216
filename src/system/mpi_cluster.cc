// A Cluster on MPI. This file alone makes up salvo-mpi.so, so that the program itself builds and
// starts without MPI. A failure in any call here ends the job, with MPI's own message.
#include <mpi.h>

#include <algorithm>
#include <deque>
#include <vector>

#include "base/bfloat16.h"
#include "system/cluster.h"

namespace salvo {
namespace {

void AddBfloat16(void* in, void* in_and_out, int* count, MPI_Datatype* /*type*/) {
  const auto* const terms = static_cast<const uint16_t*>(in);
  auto* const sums = static_cast<uint16_t*>(in_and_out);
  for (int i = 0; i < *count; ++i) {
    sums[i] = ToBfloat16(FromBfloat16(sums[i]) + FromBfloat16(terms[i]));
  }
}

class MpiCluster : public Cluster {
 public:
  MpiCluster() {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
    MPI_Comm machine{};
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &local_rank_);
    MPI_Comm_size(machine, &local_size_);
    MPI_Op_create(AddBfloat16, /*commute=*/1, &add_bfloat16_);
  }
  ~MpiCluster() override { MPI_Finalize(); }

  void Broadcast(std::string& bytes) override {
    constexpr uint64_t kPiece = 1 << 30;  // MPI counts in ints.
    uint64_t size = bytes.size();
    MPI_Bcast(&size, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD);
    bytes.resize(size);
    for (uint64_t at = 0; at < size; at += kPiece) {
      MPI_Bcast(&bytes[at], std::min(kPiece, size - at), MPI_BYTE, 0, MPI_COMM_WORLD);
    }
  }

  void Sum(std::span<double> values) override {
    MPI_Allreduce(MPI_IN_PLACE, values.data(), values.size(), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }

  void StartSum(std::span<float> values, bool narrow) override {
    void* data = values.data();
    if (narrow) {
      std::vector<uint16_t>& bits = narrowed_.emplace_back(values, values.size()).second;
      std::ranges::transform(values, bits.begin(), ToBfloat16);
      data = bits.data();
    }
    MPI_Iallreduce(MPI_IN_PLACE, data, values.size(), narrow ? MPI_UINT16_T : MPI_FLOAT,
                   narrow ? add_bfloat16_ : MPI_SUM, MPI_COMM_WORLD, &requests_.emplace_back());
    // Earlier sums advance only within MPI's calls.
    int done = 0;
    MPI_Testall(requests_.size(), requests_.data(), &done, MPI_STATUSES_IGNORE);
  }

  void FinishSums() override {
    MPI_Waitall(requests_.size(), requests_.data(), MPI_STATUSES_IGNORE);
    requests_.clear();
    for (const auto& [values, bits] : narrowed_) {
      std::ranges::transform(bits, values.begin(), FromBfloat16);
    }
    narrowed_.clear();
  }

  void Abort() override { MPI_Abort(MPI_COMM_WORLD, 1); }

 private:
  MPI_Op add_bfloat16_{};
  std::vector<MPI_Request> requests_;
  // The values of the sums under way in bf16, each with the copy that travels.
  std::deque<std::pair<std::span<float>, std::vector<uint16_t>>> narrowed_;
};

}  // namespace
}  // namespace salvo

salvo::Cluster* SalvoNewMpiCluster() {
  int threading = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &threading);
  return threading < MPI_THREAD_SERIALIZED ? nullptr : new salvo::MpiCluster;
}
