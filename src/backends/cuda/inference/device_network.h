// A fused graph with its weights on a device. Streams share it, each with its own set of buffers.
#pragma once

#include "backends/cuda/inference/convolver.h"
#include "backends/cuda/inference/dense_multiplier.h"
#include "backends/cuda/inference/int8_layer.h"
#include "graph/graph.h"

namespace salvo::cuda {

class DeviceNetwork {
 public:
  using TensorId = graph::TensorId;

  // An Int8Layer on the device.
  struct Int8Step {
    const float* factors = nullptr;
    const float* offsets = nullptr;
    const void* weights = nullptr;
    const float* scales = nullptr;
    const float* shifts = nullptr;
  };

  // What a node has on the device. Weights are in the convolver's type, and the rest in fp32.
  struct Step {
    // False for a parameter, for a reshape that moves nothing, and for the last layer of a head.
    bool runs = false;
    // Whether it is on a side branch, which runs beside the steps from its end to the next
    // attention.
    bool aside = false;
    int buffer = 0;                 // Of its result.
    int filters = 0;                // The convolver's number, for a convolution that runs.
    const void* weights = nullptr;  // For any other layer, and the values of a parameter.
    const float* biases = nullptr;  // Null if the product is all that there is to do.
    const float* gammas = nullptr;
    const float* betas = nullptr;
    Excitation excitation = {};
    Arithmetic arithmetic = Arithmetic::kFp32Sums;  // For a dense layer.
    Int8Step int8 = {};
    // The one layer that may read its result in int8. The buffer then has room for that copy, after
    // the result.
    std::optional<TensorId> int8_reader = {};
    bool has_one_reader = false;
  };

  absl::Status Upload(const graph::Graph& fused, Convolver& convolver);

  bool CanTakeInt8(TensorId id) const { return steps_[graph_.InputOf(id)].int8_reader == id; }
  absl::Status UploadInt8(TensorId id, const Int8Layer& layer);
  // No batch may be in flight.
  void SetArithmetic(TensorId id, Arithmetic arithmetic) {
    if (std::exchange(steps_[id].arithmetic, arithmetic) != arithmetic) ++revision_;
  }
  // Changes whenever the launches do.
  int revision() const { return revision_; }

  const graph::Graph& graph() const { return graph_; }
  const Step& step(TensorId id) const { return steps_[id]; }
  bool IsOnDemand(TensorId id) const { return on_demand_[id]; }
  bool HasSideBranches() const { return std::ranges::any_of(steps_, &Step::aside); }
  // With the padding.
  int Channels(TensorId id) const { return Padded(graph_.shape(id).channels); }
  // In numbers of the convolver's type, for each position.
  const std::vector<size_t>& buffer_sizes() const { return buffer_sizes_; }
  const int* policy_places(size_t term) const { return policy_places_[term]; }

 private:
  int Padded(int channels) const { return (channels + multiple_ - 1) / multiple_ * multiple_; }
  bool MovesNothing(TensorId id) const;
  std::vector<TensorId> SideBranchOf(TensorId attention) const;
  void FindInt8Readers();
  void PlanBuffers();
  void UploadLayer(graph::op::Layer& layer, Step& step, TensorId id, Convolver& convolver);
  // These give null after a failure, which they keep.
  const void* Keep(absl::StatusOr<DeviceMemory> memory);
  // In `groups` equal parts, each padded.
  const float* KeepVector(std::span<const float> values, int groups = 1);

  graph::Graph graph_;  // Without the layers' weights.
  int multiple_ = 1;
  int revision_ = 0;
  std::vector<bool> on_demand_;
  std::vector<Step> steps_;
  std::vector<size_t> buffer_sizes_;
  std::vector<const int*> policy_places_;
  // By their values on the host, which layers may share, and their taps.
  std::map<std::pair<const void*, int>, const void*> matrices_;
  std::vector<DeviceMemory> memory_;  // All that the pointers point to.
  absl::Status status_;
};

}  // namespace salvo::cuda
