// A CUDA stream with buffers of its own, and the code that puts a network's kernels on it. One
// stream's copies overlap another's arithmetic, and small batches on different streams share the
// card.
#pragma once

#include "backends/cuda/inference/device_network.h"
#include "backends/cuda/runtime/matrix_multiplier.h"

namespace salvo::cuda {

class StreamContext {
 public:
  StreamContext(const DeviceNetwork& network, Convolver& convolver, DenseMultiplier& multiplier)
      : network_(network), convolver_(convolver), multiplier_(multiplier) {}

  // Makes the stream, and memory for the largest batch.
  absl::Status Start(const Settings& settings, const DeviceInfo& device);

  CUstream stream() const { return main_.stream.get(); }
  Query* queries() const { return static_cast<Query*>(queries_.get()); }
  Answer* answers() const { return static_cast<Answer*>(answers_.get()); }

  // Evaluates that many positions, padded to `boards`. Both pointers are as the device sees them.
  absl::Status Enqueue(const Query* queries, Answer* answers, int positions, int boards);

 private:
  using TensorId = graph::TensorId;

  struct Track {
    Stream stream;
    MatrixMultiplier cublas;
  };

  const Track& TrackOf(TensorId id) const { return network_.step(id).aside ? side_ : main_; }
  Queue QueueOn(const Track& track) const { return {track.stream.get(), convolver_.half()}; }
  void* Buffer(TensorId id) const { return buffers_[network_.step(id).buffer].get(); }
  // Null if the node has only one.
  void* SecondInput(TensorId id) const;
  Int8Copy CopyOf(TensorId id, int boards) const;
  graph::Operand OperandOf(TensorId id) const;
  OutputTensor OutputOf(TensorId id) const;
  absl::Status ReplaySteps(int boards);
  // Unless they overlap, a side branch ends before the next step starts, so that each can be timed.
  absl::Status EnqueueSteps(int boards, bool overlaps);
  absl::Status EnqueueStep(TensorId id, int boards);
  absl::Status EnqueueDense(const graph::op::Layer& layer, TensorId id, int boards);
  absl::Status EnqueueConvolution(const graph::op::Layer& layer, TensorId id, int boards);

  const DeviceNetwork& network_;
  const graph::Graph& graph_ = network_.graph();
  Convolver& convolver_;
  DenseMultiplier& multiplier_;
  Track main_;
  Track side_;  // Only for a network with side branches.
  Event junction_;
  std::vector<DeviceMemory> buffers_;
  DeviceMemory means_;  // For squeeze-excitation.
  DeviceMemory queries_;
  DeviceMemory answers_;
  bool captures_ = false;
  bool has_mma_ = false;
  std::map<int, GraphExec> captured_;  // By boards.
  int captured_revision_ = 0;          // The network's.
};

}  // namespace salvo::cuda
