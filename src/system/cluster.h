// The processes that a launcher such as mpirun or srun started together, and the few things that
// they exchange.
#pragma once

#include <cstdlib>
#include <memory>
#include <span>
#include <string>

#include "absl/status/statusor.h"

namespace salvo {

// As it stands, this is one process alone. The MPI module overrides it for several. Every rank must
// make the same calls in the same order, from one thread at a time. If one dies, MPI ends them all.
class Cluster {
 public:
  // Loads the MPI module only if a launcher has started several ranks.
  static absl::StatusOr<std::unique_ptr<Cluster>> Join();

  virtual ~Cluster() = default;

  int rank() const { return rank_; }
  int size() const { return size_; }
  bool leads() const { return rank_ == 0; }
  // Among the ranks on this machine.
  int local_rank() const { return local_rank_; }
  int local_size() const { return local_size_; }

  // Gives every rank the leader's bytes.
  virtual void Broadcast(std::string& /*bytes*/) {}
  virtual void Sum(std::span<double> /*values*/) {}
  // Whether it holds on any rank. It also waits for them all.
  bool Any(bool condition);

  // The values hold their sums once FinishSums has returned. With `narrow` they travel in bf16.
  virtual void StartSum(std::span<float> /*values*/, bool /*narrow*/) {}
  virtual void FinishSums() {}

  // Ends every rank, as the others would wait for this one for ever.
  virtual void Abort() { std::_Exit(1); }

 protected:
  int rank_ = 0;
  int size_ = 1;
  int local_rank_ = 0;
  int local_size_ = 1;
};

}  // namespace salvo

// The MPI module's one entry point. It gives null if MPI cannot be called from several threads.
extern "C" salvo::Cluster* SalvoNewMpiCluster();
