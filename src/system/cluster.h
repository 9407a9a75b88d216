#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "absl/status/statusor.h"

namespace salvo {

// The processes that mpirun or srun started together, or this one alone. Every rank must make the
// same calls in the same order, from one thread at a time. If one of them dies, MPI ends them all.
class Cluster {
 public:
  // Opens Open MPI only under one of those launchers.
  static absl::StatusOr<std::unique_ptr<Cluster>> Join();

  // This process alone.
  Cluster();
  ~Cluster();

  int rank() const { return rank_; }
  int size() const { return size_; }
  bool leads() const { return rank_ == 0; }
  // Among the ranks on this machine.
  int local_rank() const { return local_rank_; }
  int local_size() const { return local_size_; }

  // Gives every rank the leader's bytes.
  void Broadcast(std::string& bytes);
  void Sum(std::span<double> values);
  // Whether it holds on any rank. It also waits for them all.
  bool Any(bool condition);

  // The values hold their sums once FinishSums has returned. With `narrow` they travel in bf16.
  void StartSum(std::span<float> values, bool narrow);
  void FinishSums();

  // Ends every rank, as the others would wait for this one for ever.
  [[noreturn]] void Abort();

 private:
  struct Mpi;

  std::unique_ptr<Mpi> mpi_;
  int rank_ = 0;
  int size_ = 1;
  int local_rank_ = 0;
  int local_size_ = 1;
};

}  // namespace salvo
