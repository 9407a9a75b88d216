#pragma once

#include <map>

#include "backends/cuda/device_network.h"
#include "backends/cuda/matrix_multiplier.h"

namespace salvo::cuda {

// A stream with tensors of its own. One lane's copies overlap another's arithmetic, and small
// batches on different lanes share the card.
class Lane {
 public:
  static absl::StatusOr<Lane> Create(const DeviceNetwork& network, Convolver& convolver,
                                     const Settings& settings, const DeviceInfo& device);

  cudaStream_t stream() const { return stream_.get(); }
  // Device memory for the largest batch.
  Query* queries() const { return static_cast<Query*>(queries_.get()); }
  Answer* answers() const { return static_cast<Answer*>(answers_.get()); }

  // Evaluates that many positions, padded to `boards`. Both pointers are as the device sees them.
  absl::Status Enqueue(const Query* queries, Answer* answers, int positions, int boards);

 private:
  Lane(const DeviceNetwork& network, Convolver& convolver, Stream stream,
       MatrixMultiplier multiplier)
      : network_(&network),
        convolver_(&convolver),
        stream_(std::move(stream)),
        multiplier_(std::move(multiplier)) {}

  Queue queue() const { return {stream(), convolver_->half()}; }
  absl::Status ReplayLayers(int boards);
  absl::Status EnqueueLayers(int boards);
  absl::Status EnqueueStep(const DeviceNetwork::Layer& layer, int boards);
  absl::Status EnqueueStep(const DeviceNetwork::Rearrangement& step, int boards) const;
  absl::Status EnqueueStep(const DeviceNetwork::Gates& step, int boards) const;
  absl::Status EnqueueStep(const DeviceNetwork::Attention& step, int boards) const;
  void* Buffer(std::optional<int> index) const { return index ? buffers_[*index].get() : nullptr; }
  HeadLayer Placed(const DeviceNetwork::Head& head) const;

  const DeviceNetwork* network_;
  Convolver* convolver_;
  Stream stream_;
  MatrixMultiplier multiplier_;
  std::vector<DeviceMemory> buffers_;
  DeviceMemory means_;
  DeviceMemory queries_;
  DeviceMemory answers_;
  bool captures_ = false;
  bool has_mma_ = false;
  std::map<int, Replay> replays_;  // By boards.
};

}  // namespace salvo::cuda
