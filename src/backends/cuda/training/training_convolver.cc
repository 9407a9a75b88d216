#include "backends/cuda/training/training_convolver.h"

#include <algorithm>

#include "base/status_macros.h"

namespace salvo::cuda {

absl::Status TrainingConvolver::Start(const DeviceInfo& device, CUstream stream,
                                      const CudnnMode& mode) {
  mode_ = mode;
  ASSIGN_OR_RETURN(cudnn_, LoadCudnnFor(device));
  ASSIGN_OR_RETURN(handle_, Create(cudnn_, cudnn_.cudnnCreate, cudnn_.cudnnDestroy));
  return cudnn_.Check(cudnn_.cudnnSetStream(handle_.get(), stream), "starting");
}

template <typename Result, typename Algorithm>
absl::Status TrainingConvolver::Run(const Call& call, const CudnnLayer& layer, auto first,
                                    auto second, auto result, std::optional<Algorithm>& algorithm,
                                    auto find, auto measure, auto run) const {
  auto* const convolution = layer.convolution.get();
  if (!algorithm) {
    std::array<Result, 16> timings{};  // Up to 8 algorithms, with and without tensor cores.
    int count = 0;
    RETURN_IF_ERROR(cudnn_.Check(find(handle_.get(), first, call.first, second, call.second,
                                      convolution, result, call.result, timings.size(), &count,
                                      timings.data(), call.workspace.data(), call.workspace.size()),
                                 "timing convolutions"));
    // The list has the fastest first, and includes failures and other math types than ours. An
    // algorithm that was timed under another is a last resort, and runs under ours.
    const std::span listed = std::span(timings).first(count);
    std::stable_partition(listed.begin(), listed.end(),
                          [&](const Result& timing) { return timing.mathType == mode_.math; });
    const auto best = std::ranges::find_if(listed, [&](const Result& timing) {
      size_t bytes = 0;
      return timing.status == CUDNN_STATUS_SUCCESS &&
             measure(handle_.get(), first, second, convolution, result, timing.algo, &bytes) ==
                 CUDNN_STATUS_SUCCESS &&
             bytes <= call.workspace.size();
    });
    if (best == listed.end()) return absl::InternalError("cuDNN has no algorithm for a layer");
    algorithm = best->algo;
  }
  constexpr float kOne = 1;
  constexpr float kZero = 0;
  return cudnn_.Check(
      run(handle_.get(), &kOne, first, call.first, second, call.second, convolution, *algorithm,
          call.workspace.data(), call.workspace.size(), &kZero, result, call.result),
      "convolving");
}

absl::Status TrainingConvolver::Forward(const Call& call) {
  ASSIGN_OR_RETURN(Plan* const plan, PlanFor(call.shape));
  const CudnnLayer& layer = plan->layer;
  return Run<cudnnConvolutionFwdAlgoPerf_t>(
      call, layer, layer.input.get(), layer.filters.get(), layer.output.get(), plan->forward,
      cudnn_.cudnnFindConvolutionForwardAlgorithmEx, cudnn_.cudnnGetConvolutionForwardWorkspaceSize,
      cudnn_.cudnnConvolutionForward);
}

absl::Status TrainingConvolver::InputGradient(const Call& call) {
  ASSIGN_OR_RETURN(Plan* const plan, PlanFor(call.shape));
  const CudnnLayer& layer = plan->layer;
  return Run<cudnnConvolutionBwdDataAlgoPerf_t>(
      call, layer, layer.filters.get(), layer.output.get(), layer.input.get(), plan->input_gradient,
      cudnn_.cudnnFindConvolutionBackwardDataAlgorithmEx,
      cudnn_.cudnnGetConvolutionBackwardDataWorkspaceSize, cudnn_.cudnnConvolutionBackwardData);
}

absl::Status TrainingConvolver::FilterGradient(const Call& call) {
  ASSIGN_OR_RETURN(Plan* const plan, PlanFor(call.shape));
  const CudnnLayer& layer = plan->layer;
  return Run<cudnnConvolutionBwdFilterAlgoPerf_t>(
      call, layer, layer.input.get(), layer.output.get(), layer.filters.get(),
      plan->filter_gradient, cudnn_.cudnnFindConvolutionBackwardFilterAlgorithmEx,
      cudnn_.cudnnGetConvolutionBackwardFilterWorkspaceSize, cudnn_.cudnnConvolutionBackwardFilter);
}

absl::StatusOr<TrainingConvolver::Plan*> TrainingConvolver::PlanFor(
    const graph::instruction::Convolution& shape) {
  const std::tuple key(shape.positions, shape.inputs, shape.outputs);
  if (!plans_.contains(key)) {
    ASSIGN_OR_RETURN(CudnnLayer layer, CudnnLayer::Describe(cudnn_, mode_, shape.positions,
                                                            shape.inputs, shape.outputs));
    plans_.emplace(key, Plan{std::move(layer)});
  }
  return &plans_.at(key);
}

}  // namespace salvo::cuda
