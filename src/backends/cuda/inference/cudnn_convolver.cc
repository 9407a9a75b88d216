// The Convolver of `cudnn` and `cudnn-fp16`.
#include <algorithm>
#include <cmath>
#include <map>

#include "backends/cuda/inference/convolver.h"
#include "backends/cuda/runtime/cudnn_layer.h"
#include "base/status_macros.h"

namespace salvo::cuda {
namespace {

// The one algorithm that cuDNN documents for every form of its fused call.
constexpr auto kFusable = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM;

class CudnnConvolver : public Convolver {
 public:
  CudnnConvolver(const Cudnn& cudnn, const CudnnMode& mode, bool tune)
      : cudnn_(cudnn), mode_(mode), tune_(tune) {}

  std::string description() const override { return mode_.description; }
  bool half() const override { return mode_.data == CUDNN_DATA_HALF; }
  int channel_multiple() const override { return 8; }  // Tensor cores need it.

  absl::StatusOr<int> AddFilters(std::span<const float> weights, std::span<const float> biases,
                                 int /*inputs*/) override {
    ASSIGN_OR_RETURN(biases_.emplace_back(), UploadAs(half(), biases));
    ASSIGN_OR_RETURN(filters_.emplace_back(), UploadAs(half(), weights));
    largest_filters_ = std::max(largest_filters_, weights.size_bytes());
    return static_cast<int>(filters_.size()) - 1;
  }

  absl::Status AddStream(CUstream stream, size_t tensor_bytes) override {
    ASSIGN_OR_RETURN(auto handle, Create(cudnn_, cudnn_.cudnnCreate, cudnn_.cudnnDestroy));
    RETURN_IF_ERROR(cudnn_.Check(cudnn_.cudnnSetStream(handle.get(), stream), "starting"));
    workspace_bytes_ = WorkspaceBytes(tensor_bytes + largest_filters_);
    ASSIGN_OR_RETURN(DeviceMemory workspace, Allocate(workspace_bytes_));
    contexts_.emplace(stream, Context{std::move(handle), std::move(workspace)});
    return absl::OkStatus();
  }

  absl::Status Enqueue(CUstream stream, const Convolution& call) override {
    const Context& context = contexts_.at(stream);
    const Epilogue& epilogue = call.epilogue;
    const std::tuple shape(call.boards, call.inputs, epilogue.channels);
    if (!plans_.contains(shape)) {
      ASSIGN_OR_RETURN(Plan plan, Describe(call));
      RETURN_IF_ERROR(ChooseAlgorithm(context, call, plan));
      plans_.emplace(shape, std::move(plan));
    }
    const Plan& plan = plans_.at(shape);
    const Queue queue{stream, half()};
    const bool cudnn_has_it =
        epilogue.activation == Activation::kRelu || epilogue.activation == Activation::kNone;
    if (plan.algorithm == kFusable && cudnn_has_it) {
      RETURN_IF_ERROR(EnqueueFused(context, plan, call));
    } else {
      RETURN_IF_ERROR(EnqueuePlain(context, plan, call));
      RETURN_IF_ERROR(FinishInPlace(queue, call.boards * kSquares, epilogue));
    }
    if (!call.means) return absl::OkStatus();
    return MeanOverSquares(queue, call.boards, {epilogue.output, epilogue.channels, call.means});
  }

 private:
  // The scaling factors are floats even for fp16 data.
  static constexpr float kOne = 1;
  static constexpr float kZero = 0;

  struct Context {
    CudnnObject<cudnnHandle_t> handle;
    DeviceMemory workspace;
  };

  struct Plan : CudnnLayer {
    CudnnObject<cudnnActivationDescriptor_t> identity;
    CudnnObject<cudnnActivationDescriptor_t> relu;
    cudnnConvolutionFwdAlgo_t algorithm = kFusable;
  };

  absl::StatusOr<CudnnObject<cudnnActivationDescriptor_t>> DescribeActivation(
      cudnnActivationMode_t mode) const {
    ASSIGN_OR_RETURN(auto activation, Create(cudnn_, cudnn_.cudnnCreateActivationDescriptor,
                                             cudnn_.cudnnDestroyActivationDescriptor));
    // The fused call is known to work only with NaN not propagated.
    RETURN_IF_ERROR(cudnn_.Check(
        cudnn_.cudnnSetActivationDescriptor(activation.get(), mode, CUDNN_NOT_PROPAGATE_NAN, 0),
        "describing a layer"));
    return activation;
  }

  absl::StatusOr<Plan> Describe(const Convolution& call) const {
    ASSIGN_OR_RETURN(CudnnLayer layer, CudnnLayer::Describe(cudnn_, mode_, call.boards, call.inputs,
                                                            call.epilogue.channels));
    ASSIGN_OR_RETURN(auto identity, DescribeActivation(CUDNN_ACTIVATION_IDENTITY));
    ASSIGN_OR_RETURN(auto relu, DescribeActivation(CUDNN_ACTIVATION_RELU));
    return Plan{std::move(layer), std::move(identity), std::move(relu)};
  }

  // Transforms in fp16 would round more than the backend promises.
  bool IsAccurate(cudnnConvolutionFwdAlgo_t algorithm) const {
    return !half() || algorithm <= CUDNN_CONVOLUTION_FWD_ALGO_DIRECT;
  }

  bool Fits(const Context& context, const Plan& plan, cudnnConvolutionFwdAlgo_t algorithm) const {
    size_t bytes = 0;
    return cudnn_.cudnnGetConvolutionForwardWorkspaceSize(
               context.handle.get(), plan.input.get(), plan.filters.get(), plan.convolution.get(),
               plan.output.get(), algorithm, &bytes) == CUDNN_STATUS_SUCCESS &&
           bytes <= workspace_bytes_;
  }

  absl::Status ChooseAlgorithm(const Context& context, const Convolution& call, Plan& plan) const {
    plan.algorithm =
        Fits(context, plan, kFusable) ? kFusable : CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM;
    if (!tune_) return absl::OkStatus();
    std::array<cudnnConvolutionFwdAlgoPerf_t, 2 * CUDNN_CONVOLUTION_FWD_ALGO_COUNT> results{};
    int count = 0;
    RETURN_IF_ERROR(
        cudnn_.Check(cudnn_.cudnnFindConvolutionForwardAlgorithmEx(
                         context.handle.get(), plan.input.get(), call.input, plan.filters.get(),
                         filters_[call.filters].get(), plan.convolution.get(), plan.output.get(),
                         call.epilogue.output, results.size(), &count, results.data(),
                         context.workspace.get(), workspace_bytes_),
                     "timing convolutions"));
    float best = INFINITY;
    // The list includes failures, and math types other than the one that was asked for.
    for (const cudnnConvolutionFwdAlgoPerf_t& result : std::span(results).first(count)) {
      // An estimate. The other algorithms need a second pass, for the epilogue.
      constexpr float kSecondPassCost = 1.15f;
      const float cost = result.time * (result.algo == kFusable ? 1 : kSecondPassCost);
      if (result.status == CUDNN_STATUS_SUCCESS && result.mathType == mode_.math && cost < best &&
          IsAccurate(result.algo) && Fits(context, plan, result.algo)) {
        best = cost;
        plan.algorithm = result.algo;
      }
    }
    return absl::OkStatus();
  }

  absl::Status EnqueuePlain(const Context& context, const Plan& plan,
                            const Convolution& call) const {
    return cudnn_.Check(cudnn_.cudnnConvolutionForward(
                            context.handle.get(), &kOne, plan.input.get(), call.input,
                            plan.filters.get(), filters_[call.filters].get(),
                            plan.convolution.get(), plan.algorithm, context.workspace.get(),
                            workspace_bytes_, &kZero, plan.output.get(), call.epilogue.output),
                        "convolving");
  }

  absl::Status EnqueueFused(const Context& context, const Plan& plan,
                            const Convolution& call) const {
    const Epilogue& epilogue = call.epilogue;
    const bool relu = epilogue.activation == Activation::kRelu;
    // The residual must be a valid tensor even when its factor is zero.
    return cudnn_.Check(
        cudnn_.cudnnConvolutionBiasActivationForward(
            context.handle.get(), &kOne, plan.input.get(), call.input, plan.filters.get(),
            filters_[call.filters].get(), plan.convolution.get(), plan.algorithm,
            context.workspace.get(), workspace_bytes_, epilogue.residual ? &kOne : &kZero,
            plan.output.get(), epilogue.residual ? epilogue.residual : epilogue.output,
            plan.biases.get(), biases_[call.filters].get(),
            (relu ? plan.relu : plan.identity).get(), plan.output.get(), epilogue.output),
        "convolving");
  }

  Cudnn cudnn_;
  CudnnMode mode_;
  bool tune_;
  std::vector<DeviceMemory> filters_;
  std::vector<DeviceMemory> biases_;  // The fused call wants them in the output's type.
  size_t largest_filters_ = 0;
  size_t workspace_bytes_ = 0;
  std::map<CUstream, Context> contexts_;
  std::map<std::tuple<int, int, int>, Plan> plans_;
};

absl::StatusOr<CudnnMode> ChooseMode(const Settings& settings, const DeviceInfo& device) {
  if (settings.kind == Kind::kCudnn) {
    if (settings.tf32)
      return CudnnMode{"TF32", CUDNN_DATA_FLOAT, CUDNN_DATA_FLOAT, CUDNN_DEFAULT_MATH};
    return CudnnMode{"fp32", CUDNN_DATA_FLOAT, CUDNN_DATA_FLOAT, CUDNN_FMA_MATH};
  }
  if (UsesTensorCores(settings, device)) {
    return CudnnMode{"tensor cores, fp32 sums", CUDNN_DATA_HALF, CUDNN_DATA_FLOAT,
                     CUDNN_TENSOR_OP_MATH};
  }
  if (settings.tensor_cores == Toggle::kOn)
    return absl::FailedPreconditionError(device.name + " has no tensor cores");
  if (!device.has_fast_fp16)
    return absl::FailedPreconditionError(device.name + " has no fast fp16");
  // Without tensor cores, fp32 sums would run at the speed of fp32.
  return CudnnMode{"no tensor cores, fp16 sums", CUDNN_DATA_HALF, CUDNN_DATA_HALF, CUDNN_FMA_MATH};
}

}  // namespace

MadeConvolver MakeCudnnConvolver(const Settings& settings, const DeviceInfo& device) {
  ASSIGN_OR_RETURN(const CudnnMode mode, ChooseMode(settings, device));
  ASSIGN_OR_RETURN(const Cudnn cudnn, LoadCudnn());
  return std::make_unique<CudnnConvolver>(cudnn, mode, settings.tune);
}

}  // namespace salvo::cuda
