// The Convolver of `cudnn` and `cudnn-fp16`.
#include <algorithm>
#include <cmath>
#include <map>

#include "absl/strings/str_cat.h"
#include "backends/cuda/inference/convolver.h"
#include "backends/cuda/runtime/cudnn_layer.h"
#include "backends/cuda/runtime/launch_timer.h"
#include "base/status_macros.h"

namespace salvo::cuda {
namespace {

// The one algorithm that cuDNN documents for every form of its fused call.
constexpr auto kFusable = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM;

// From [output][tap][input] to [output][input][tap].
std::vector<float> WithTapsLast(std::span<const float> weights, size_t inputs) {
  constexpr size_t kTaps = graph::kConvolutionTaps;
  std::vector<float> turned(weights.size());
  for (size_t i = 0; i < weights.size(); ++i) {
    const size_t within = i % (kTaps * inputs);
    turned[i - within + within % inputs * kTaps + within / inputs] = weights[i];
  }
  return turned;
}

class CudnnConvolver : public Convolver {
 public:
  CudnnConvolver(const Cudnn& cudnn, const CudnnMode& mode, Timings* timings)
      : cudnn_(cudnn), mode_(mode), timings_(timings) {}

  std::string description() const override { return mode_.description; }
  bool half() const override { return mode_.data == CUDNN_DATA_HALF; }
  int channel_multiple() const override { return 8; }  // Tensor cores need it.

  absl::StatusOr<int> AddFilters(std::span<const float> weights, std::span<const float> biases,
                                 int inputs) override {
    ASSIGN_OR_RETURN(biases_.emplace_back(), UploadAs(half(), biases));
    ASSIGN_OR_RETURN(filters_.emplace_back(), UploadAs(half(), weights));
    if (MayTurn()) {
      ASSIGN_OR_RETURN(turned_filters_.emplace_back(),
                       UploadAs(half(), WithTapsLast(weights, inputs)));
    }
    widest_ = std::max<size_t>({widest_, biases.size(), static_cast<size_t>(inputs)});
    largest_filters_ = std::max(largest_filters_, weights.size_bytes());
    return static_cast<int>(filters_.size()) - 1;
  }

  absl::Status AddStream(CUstream stream, int boards) override {
    const size_t tensor_bytes = widest_ * boards * kSquares * (half() ? 2 : 4);
    ASSIGN_OR_RETURN(auto handle, Create(cudnn_, cudnn_.cudnnCreate, cudnn_.cudnnDestroy));
    RETURN_IF_ERROR(cudnn_.Check(cudnn_.cudnnSetStream(handle.get(), stream), "starting"));
    workspace_bytes_ = WorkspaceBytes(tensor_bytes + largest_filters_);
    Context& context = contexts_.emplace(stream, Context{stream, std::move(handle)}).first->second;
    ASSIGN_OR_RETURN(context.workspace, Allocate(workspace_bytes_));
    if (!MayTurn()) return absl::OkStatus();
    ASSIGN_OR_RETURN(context.turned_input, Allocate(tensor_bytes));
    ASSIGN_OR_RETURN(context.turned_output, Allocate(tensor_bytes));
    return absl::OkStatus();
  }

  absl::Status Enqueue(CUstream stream, const Convolution& call) override {
    const Context& context = contexts_.at(stream);
    const Epilogue& epilogue = call.epilogue;
    const std::tuple shape(call.boards, call.inputs, epilogue.channels);
    if (!plans_.contains(shape)) {
      ASSIGN_OR_RETURN(Plan plan, ChoosePlan(context, call));
      plans_.emplace(shape, std::move(plan));
    }
    RETURN_IF_ERROR(Follow(context, plans_.at(shape), call));
    if (!call.means) return absl::OkStatus();
    return MeanOverSquares({stream, half()}, call.boards,
                           {epilogue.output, epilogue.channels, call.means});
  }

 private:
  // The scaling factors are floats even for fp16 data.
  static constexpr float kOne = 1;
  static constexpr float kZero = 0;

  struct Context {
    CUstream stream;
    CudnnObject<cudnnHandle_t> handle;
    DeviceMemory workspace = {};
    DeviceMemory turned_input = {};
    DeviceMemory turned_output = {};
  };

  struct Plan : CudnnLayer {
    CudnnObject<cudnnActivationDescriptor_t> identity;
    CudnnObject<cudnnActivationDescriptor_t> relu;
    bool turns;  // Whether cuDNN gets transposed copies, with the channels first.
    cudnnConvolutionFwdAlgo_t algorithm = kFusable;
    bool may_fuse = true;
  };

  // Tensor cores want the channels last, as Salvo has them. Without tensor cores, cuDNN has been
  // twenty times faster with the channels first, which repays transposing before and after.
  bool MayTurn() const { return mode_.math == CUDNN_FMA_MATH && (timings_ || half()); }

  absl::StatusOr<Plan> ChoosePlan(const Context& context, const Convolution& call) const {
    if (!timings_ || !MayTurn()) return MakePlan(context, call, MayTurn());
    absl::StatusOr<Plan> fastest;
    double best = INFINITY;
    for (const bool turns : {false, true}) {
      ASSIGN_OR_RETURN(Plan plan, MakePlan(context, call, turns));
      const std::string name = absl::StrCat(
          "cuDNN ", cudnn_.cudnnGetVersion(), " ", mode_.description, " ", turns, " ",
          plan.algorithm, " ", call.boards, " ", call.inputs, " ", call.epilogue.channels);
      ASSIGN_OR_RETURN(const double seconds, timings_->Seconds(name, context.stream, [&] {
        return Follow(context, plan, call);
      }));
      if (seconds < best) fastest = std::move(plan);
      best = std::min(best, seconds);
    }
    return fastest;
  }

  absl::Status Follow(const Context& context, Plan& plan, const Convolution& call) const {
    const Epilogue& epilogue = call.epilogue;
    const auto name = [&] {
      return absl::StrCat("cuDNN ", cudnn_.cudnnGetVersion(), ", algorithm ", plan.algorithm,
                          plan.turns ? ", NCHW" : ", NHWC");
    };
    const bool cudnn_has_it =
        epilogue.activation == Activation::kRelu || epilogue.activation == Activation::kNone;
    if (plan.may_fuse && !plan.turns && plan.algorithm == kFusable && cudnn_has_it) {
      // cuDNN does not promise the fused call for every type and card.
      const auto fused = [&] {
        return cudnn_.Check(EnqueueFused(context, plan, call), "convolving");
      };
      if (LaunchTimer::Around(context.stream, name, fused).ok()) return absl::OkStatus();
      plan.may_fuse = false;
    }
    const Queue queue{context.stream, half()};
    const Tensors tensors = TensorsOf(context, plan, call);
    if (plan.turns) {
      RETURN_IF_ERROR(Transpose(queue, call.boards, {kSquares, call.inputs}, call.input,
                                context.turned_input.get()));
    }
    RETURN_IF_ERROR(LaunchTimer::Around(context.stream, name,
                                        [&] { return EnqueuePlain(context, plan, tensors); }));
    if (plan.turns) {
      RETURN_IF_ERROR(Transpose(queue, call.boards, {epilogue.channels, kSquares}, tensors.output,
                                epilogue.output));
    }
    return FinishInPlace(queue, call.boards * kSquares, epilogue);
  }

  // What cuDNN is given.
  struct Tensors {
    const void* input;
    const void* filters;
    void* output;
  };

  Tensors TensorsOf(const Context& context, const Plan& plan, const Convolution& call) const {
    if (!plan.turns) return {call.input, filters_[call.filters].get(), call.epilogue.output};
    return {context.turned_input.get(), turned_filters_[call.filters].get(),
            context.turned_output.get()};
  }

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

  absl::StatusOr<Plan> MakePlan(const Context& context, const Convolution& call, bool turns) const {
    ASSIGN_OR_RETURN(
        CudnnLayer layer,
        CudnnLayer::Describe(cudnn_, mode_, call.boards, call.inputs, call.epilogue.channels,
                             turns ? CUDNN_TENSOR_NCHW : CUDNN_TENSOR_NHWC));
    ASSIGN_OR_RETURN(auto identity, DescribeActivation(CUDNN_ACTIVATION_IDENTITY));
    ASSIGN_OR_RETURN(auto relu, DescribeActivation(CUDNN_ACTIVATION_RELU));
    Plan plan{std::move(layer), std::move(identity), std::move(relu), turns};
    RETURN_IF_ERROR(ChooseAlgorithm(context, TensorsOf(context, plan, call), plan));
    return plan;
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

  absl::Status ChooseAlgorithm(const Context& context, const Tensors& tensors, Plan& plan) const {
    plan.algorithm =
        Fits(context, plan, kFusable) ? kFusable : CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM;
    if (!timings_) return absl::OkStatus();
    std::array<cudnnConvolutionFwdAlgoPerf_t, 2 * CUDNN_CONVOLUTION_FWD_ALGO_COUNT> results{};
    int count = 0;
    RETURN_IF_ERROR(cudnn_.Check(
        cudnn_.cudnnFindConvolutionForwardAlgorithmEx(
            context.handle.get(), plan.input.get(), tensors.input, plan.filters.get(),
            tensors.filters, plan.convolution.get(), plan.output.get(), tensors.output,
            results.size(), &count, results.data(), context.workspace.get(), workspace_bytes_),
        "timing convolutions"));
    float best = INFINITY;
    // The list includes failures, and math types other than the one that was asked for.
    for (const cudnnConvolutionFwdAlgoPerf_t& result : std::span(results).first(count)) {
      // An estimate. The other algorithms need a second pass, for the epilogue.
      constexpr float kSecondPassCost = 1.15f;
      const float cost =
          result.time * (result.algo == kFusable && !plan.turns ? 1 : kSecondPassCost);
      if (result.status == CUDNN_STATUS_SUCCESS && result.mathType == mode_.math && cost < best &&
          IsAccurate(result.algo) && Fits(context, plan, result.algo)) {
        best = cost;
        plan.algorithm = result.algo;
      }
    }
    return absl::OkStatus();
  }

  absl::Status EnqueuePlain(const Context& context, const Plan& plan,
                            const Tensors& tensors) const {
    return cudnn_.Check(
        cudnn_.cudnnConvolutionForward(context.handle.get(), &kOne, plan.input.get(), tensors.input,
                                       plan.filters.get(), tensors.filters, plan.convolution.get(),
                                       plan.algorithm, context.workspace.get(), workspace_bytes_,
                                       &kZero, plan.output.get(), tensors.output),
        "convolving");
  }

  cudnnStatus_t EnqueueFused(const Context& context, const Plan& plan,
                             const Convolution& call) const {
    const Epilogue& epilogue = call.epilogue;
    const bool relu = epilogue.activation == Activation::kRelu;
    // The residual must be a valid tensor even when its factor is zero.
    return cudnn_.cudnnConvolutionBiasActivationForward(
        context.handle.get(), &kOne, plan.input.get(), call.input, plan.filters.get(),
        filters_[call.filters].get(), plan.convolution.get(), plan.algorithm,
        context.workspace.get(), workspace_bytes_, epilogue.residual ? &kOne : &kZero,
        plan.output.get(), epilogue.residual ? epilogue.residual : epilogue.output,
        plan.biases.get(), biases_[call.filters].get(), (relu ? plan.relu : plan.identity).get(),
        plan.output.get(), epilogue.output);
  }

  Cudnn cudnn_;
  CudnnMode mode_;
  Timings* timings_;
  std::vector<DeviceMemory> filters_;
  std::vector<DeviceMemory> turned_filters_;
  std::vector<DeviceMemory> biases_;  // The fused call wants them in the output's type.
  size_t widest_ = 1;                 // In channels.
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

MadeConvolver MakeCudnnConvolver(const Settings& settings, const DeviceInfo& device,
                                 Timings* timings) {
  ASSIGN_OR_RETURN(const CudnnMode mode, ChooseMode(settings, device));
  ASSIGN_OR_RETURN(const Cudnn cudnn, LoadCudnnFor(device));
  return std::make_unique<CudnnConvolver>(cudnn, mode, timings);
}

}  // namespace salvo::cuda
