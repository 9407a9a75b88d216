// A 3x3 layer and its two gradients on cuDNN, for one stream. Each shape is timed when it first
// runs.
#pragma once

#include <map>
#include <optional>
#include <span>

#include "backends/cuda/runtime/cudnn_layer.h"
#include "graph/training/instructions.h"

namespace salvo::cuda {

class TrainingConvolver {
 public:
  struct Call {
    const graph::instruction::Convolution& shape;
    const void* first;
    const void* second;
    void* result;
    std::span<std::byte> workspace;
  };

  absl::Status Start(const DeviceInfo& device, CUstream stream, const CudnnMode& mode);

  absl::Status Forward(const Call& call);         // From x and the filters.
  absl::Status InputGradient(const Call& call);   // From the filters and dy.
  absl::Status FilterGradient(const Call& call);  // From x and dy.

 private:
  struct Plan {
    CudnnLayer layer;
    std::optional<cudnnConvolutionFwdAlgo_t> forward = {};
    std::optional<cudnnConvolutionBwdDataAlgo_t> input_gradient = {};
    std::optional<cudnnConvolutionBwdFilterAlgo_t> filter_gradient = {};
  };

  absl::StatusOr<Plan*> PlanFor(const graph::instruction::Convolution& shape);
  // cuDNN's three families of functions take their arguments in the same order.
  template <typename Result, typename Algorithm>
  absl::Status Run(const Call& call, const CudnnLayer& layer, auto first, auto second, auto result,
                   std::optional<Algorithm>& algorithm, auto find, auto measure, auto run) const;

  Cudnn cudnn_;
  CudnnMode mode_{};
  CudnnObject<cudnnHandle_t> handle_{nullptr, nullptr};
  std::map<std::tuple<int, int, int>, Plan> plans_;
};

}  // namespace salvo::cuda
