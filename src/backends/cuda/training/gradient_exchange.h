// Sums gradients over the ranks with NCCL, on a stream of its own beside the one that computes.
#pragma once

#include "backends/cuda/runtime/libraries.h"
#include "backends/cuda/runtime/runtime.h"
#include "system/cluster.h"

namespace salvo::cuda {

class GradientExchange {
 public:
  // Every rank must call this, with its GPU current.
  absl::Status Connect(Cluster& cluster, CUstream compute, bool narrow);

  absl::Status Start(std::span<float> values);
  // Makes the computing stream wait for the sums.
  absl::Status Finish();

 private:
  Nccl nccl_;
  CUstream compute_ = nullptr;
  bool narrow_ = false;
  Stream stream_;
  Event event_;
  DeviceMemory narrowed_;
  size_t narrowed_size_ = 0;
  std::shared_ptr<void> communicator_;
};

}  // namespace salvo::cuda
