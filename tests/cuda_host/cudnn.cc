#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>
#include <set>

#include "backends/cuda/runtime/libraries.h"
#include "cuda_host/machine.h"
#include "cuda_host/operands.h"

struct cudnnContext {
  int device = cuda_host::CurrentDevice();
  CUstream stream = nullptr;
  std::set<std::array<int, 3>> shapes_run;
};

// Sizes are in the order n, c, h, w, whatever the layout.
struct cudnnTensorStruct {
  cuda_host::Operand At(const void* data) const {
    return {data, static_cast<size_t>(n) * c * h * w, type != CUDNN_DATA_FLOAT,
            type == CUDNN_DATA_BFLOAT16};
  }
  // To the order n, h, w, c in which the stand-in computes, or back from it.
  std::vector<float> Reordered(std::vector<float> values, bool back = false) const {
    if (layout == CUDNN_TENSOR_NHWC) return values;
    std::vector<float> result(values.size());
    const size_t cells = static_cast<size_t>(h) * w;
    for (size_t first = 0; first < values.size(); ++first) {
      const size_t last = (first / cells / c * cells + first % cells) * c + first / cells % c;
      result[back ? first : last] = values[back ? last : first];
    }
    return result;
  }
  bool operator==(const cudnnTensorStruct&) const = default;

  cudnnDataType_t type;
  int n, c, h, w;
  cudnnTensorFormat_t layout = CUDNN_TENSOR_NHWC;
};
struct cudnnFilterStruct : cudnnTensorStruct {};

struct cudnnConvolutionStruct {
  std::optional<cudnnDataType_t> sums;
  cudnnMathType_t math = CUDNN_DEFAULT_MATH;
};

struct cudnnActivationStruct {
  cudnnActivationMode_t mode;
  cudnnNanPropagation_t nans;
};

namespace cuda_host {
namespace {

using Algorithm = cudnnConvolutionFwdAlgo_t;

constexpr Algorithm kPrecomputed = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM;
constexpr Algorithm kNonfused = CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD_NONFUSED;
constexpr Algorithm kImplicit = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM;

cudnnStatus_t Bad(const char* reason) { return Refuse(CUDNN_STATUS_BAD_PARAM, reason); }

template <typename Object>
cudnnStatus_t New(Object** object) {
  *object = new Object();
  return CUDNN_STATUS_SUCCESS;
}

template <typename Object>
cudnnStatus_t Delete(Object* object) {
  delete object;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t Describe(cudnnTensorStruct* tensor, cudnnTensorFormat_t format, cudnnDataType_t type,
                       int n, int c, int h, int w) {
  if ((format != CUDNN_TENSOR_NHWC && format != CUDNN_TENSOR_NCHW) ||
      !std::set{CUDNN_DATA_HALF, CUDNN_DATA_FLOAT, CUDNN_DATA_BFLOAT16}.contains(type) ||
      std::min({n, c, h, w}) < 1)
    return Bad("a bad tensor");
  *tensor = {type, n, c, h, w, format};
  return CUDNN_STATUS_SUCCESS;
}

struct Problem {
  cudnnStatus_t Check(Algorithm algorithm) const {
    if (!convolution.sums) return Bad("the convolution was not described");
    if (x.type != w.type || x.type != y.type ||
        (x.type != CUDNN_DATA_HALF && convolution.sums != CUDNN_DATA_FLOAT))
      return Bad("no such combination of types");
    if (x.type == CUDNN_DATA_BFLOAT16 && convolution.math == CUDNN_FMA_MATH)
      return Refuse(CUDNN_STATUS_NOT_SUPPORTED, "bf16 without tensor cores");
    if (x.layout != w.layout) return Bad("the layouts differ");
    if (w.h != 3 || w.w != 3 || x.c != w.c ||
        y != cudnnTensorStruct{x.type, x.n, w.n, x.h, x.w, x.layout})
      return Bad("the sizes do not match");
    if (x.c % 8 != 0 || y.c % 8 != 0) ++machine().ragged_library_calls;
    const bool supported =
        algorithm == kImplicit || algorithm == kPrecomputed || algorithm == kNonfused;
    return supported ? CUDNN_STATUS_SUCCESS
                     : Refuse(CUDNN_STATUS_NOT_SUPPORTED, "an unsupported algorithm");
  }

  size_t WorkspaceBytes(Algorithm algorithm) const {
    if (algorithm == kNonfused) return 9 * (x.At(nullptr).bytes() + y.At(nullptr).bytes()) / 4;
    return algorithm == kPrecomputed ? 1000 : 0;
  }

  // Sums in fp16 round at every step.
  std::vector<float> Convolve(const std::vector<float>& input,
                              const std::vector<float>& filters) const {
    const size_t depth = 9 * x.c;
    std::vector<float> transposed(filters.size());
    for (size_t i = 0; i < filters.size(); ++i)
      transposed[i % depth * y.c + i / depth] = filters[i];
    std::vector<float> output(y.At(nullptr).count);
    const bool half_sums = convolution.sums == CUDNN_DATA_HALF;
    for (int square = 0; square < x.n * x.h * x.w; ++square) {
      float* const sums = &output[square * y.c];
      for (int tap = 0; tap < 9; ++tap) {
        const int source = Neighbour(square, tap);
        for (int in = 0; source >= 0 && in < x.c; ++in) {
          const float value = input[source * x.c + in];
          const float* const weights = &transposed[(tap * x.c + in) * y.c];
          for (int out = 0; value != 0 && out < y.c; ++out) {
            const float sum = sums[out] + value * weights[out];
            sums[out] = half_sums ? Coarse(sum) : sum;
          }
        }
      }
    }
    return output;
  }

  // The gradient of the input, given the filters, or that of the filters, given the input.
  std::vector<float> Gradient(bool of_filters, const std::vector<float>& given,
                              const std::vector<float>& output) const {
    std::vector<float> sums((of_filters ? w : x).At(nullptr).count);
    for (int square = 0; square < x.n * x.h * x.w; ++square) {
      for (int tap = 0; tap < 9; ++tap) {
        const int source = Neighbour(square, tap);
        for (int out = 0; source >= 0 && out < y.c; ++out) {
          const size_t input = static_cast<size_t>(source) * x.c;
          const size_t filter = static_cast<size_t>(9 * out + tap) * x.c;
          for (int in = 0; in < x.c; ++in) {
            sums[(of_filters ? filter : input) + in] +=
                output[square * y.c + out] * given[(of_filters ? input : filter) + in];
          }
        }
      }
    }
    return sums;
  }

  // -1 off the board.
  int Neighbour(int square, int tap) const {
    const int row = square / x.w % x.h + tap / 3 - 1;
    const int column = square % x.w + tap % 3 - 1;
    if (row < 0 || row >= x.h || column < 0 || column >= x.w) return -1;
    return square + (tap / 3 - 1) * x.w + tap % 3 - 1;
  }

  cudnnTensorStruct x;
  cudnnTensorStruct w;
  cudnnConvolutionStruct convolution;
  cudnnTensorStruct y;
};

using Finisher = std::function<void(std::vector<float>&)>;

cudnnStatus_t Enqueue(cudnnHandle_t handle, const Problem& problem, Algorithm algorithm,
                      const void* x_data, const void* w_data, void* y_data, void* workspace,
                      size_t workspace_bytes, const Finisher& finish) {
  const auto lock = Lock();
  if (const cudnnStatus_t status = problem.Check(algorithm)) return status;
  if (handle->device != CurrentDevice()) return Bad("the handle belongs to another device");
  const Operand x = problem.x.At(x_data);
  const Operand w = problem.w.At(w_data);
  const Operand y = problem.y.At(y_data);
  if (!x.IsValid() || !w.IsValid() || !y.IsValid() || y.Overlaps(x) || y.Overlaps(w))
    return Bad("a tensor is out of range, misaligned or overlapping");
  const size_t needed = problem.WorkspaceBytes(algorithm);
  if (workspace_bytes < needed || !IsOnDevice(workspace, workspace_bytes))
    return Bad("a bad workspace");
  if (handle->shapes_run.insert({problem.x.n, problem.x.c, problem.y.c}).second &&
      IsCapturing(handle->stream))
    return Bad("a shape's first run is within a capture");
  const cudnnMathType_t math = problem.convolution.math;
  const bool tf32 = !x.half && math != CUDNN_FMA_MATH;
  if (tf32 || (math == CUDNN_TENSOR_OP_MATH && algorithm != kImplicit))
    ++machine().library_tensor_core_calls;

  const char* const name = problem.x.layout == CUDNN_TENSOR_NHWC ? "cuDNN NHWC" : "cuDNN NCHW";
  const CUresult error = Defer(handle->stream, name, [=] {
    std::memset(workspace, 0xff, needed);
    std::vector<float> sums =
        problem.Convolve(problem.x.Reordered(x.Read(tf32)), problem.w.Reordered(w.Read(tf32)));
    finish(sums);
    y.Write(problem.y.Reordered(sums, /*back=*/true));
  });
  return error == CUDA_SUCCESS ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_EXECUTION_FAILED;
}

cudnnStatus_t Forward(cudnnHandle_t handle, const void* alpha, cudnnTensorDescriptor_t x,
                      const void* x_data, cudnnFilterDescriptor_t w, const void* w_data,
                      cudnnConvolutionDescriptor_t convolution, Algorithm algorithm,
                      void* workspace, size_t workspace_bytes, const void* beta,
                      cudnnTensorDescriptor_t y, void* y_data) {
  if (*static_cast<const float*>(alpha) != 1 || *static_cast<const float*>(beta) != 0)
    return Bad("the factors are not 1.0f and 0.0f");
  return Enqueue(handle, {*x, *w, *convolution, *y}, algorithm, x_data, w_data, y_data, workspace,
                 workspace_bytes, [](std::vector<float>&) {});
}

cudnnStatus_t FusedForward(cudnnHandle_t handle, const void* alpha, cudnnTensorDescriptor_t x,
                           const void* x_data, cudnnFilterDescriptor_t w, const void* w_data,
                           cudnnConvolutionDescriptor_t convolution, Algorithm algorithm,
                           void* workspace, size_t workspace_bytes, const void* z_factor,
                           cudnnTensorDescriptor_t z, const void* z_data,
                           cudnnTensorDescriptor_t bias, const void* bias_data,
                           cudnnActivationDescriptor_t activation, cudnnTensorDescriptor_t y,
                           void* y_data) {
  const auto lock = Lock();
  const bool relu = activation->mode == CUDNN_ACTIVATION_RELU;
  if (*static_cast<const float*>(alpha) != 1 || !IsZeroOrOne(z_factor))
    return Bad("the factors are not 1.0f and 0.0f");
  if ((!relu && activation->mode != CUDNN_ACTIVATION_IDENTITY) ||
      activation->nans != CUDNN_NOT_PROPAGATE_NAN || algorithm != kPrecomputed ||
      convolution->sums != CUDNN_DATA_FLOAT) {
    return Refuse(CUDNN_STATUS_NOT_SUPPORTED,
                  "no fused form of that activation, algorithm and type");
  }
  if (*z != *y || *bias != cudnnTensorStruct{y->type, 1, y->c, 1, 1})
    return Bad("the residual or the bias does not match the output");
  const Operand residual = z->At(z_data);
  const Operand biases = bias->At(bias_data);
  if (!residual.IsValid() || !biases.IsValid() || residual.Overlaps(x->At(x_data)) ||
      (z_data != y_data && residual.Overlaps(y->At(y_data)))) {
    return Bad("the residual or the bias is out of range, misaligned or overlapping");
  }
  const bool adds = *static_cast<const float*>(z_factor) == 1;
  return Enqueue(handle, {*x, *w, *convolution, *y}, algorithm, x_data, w_data, y_data, workspace,
                 workspace_bytes, [=](std::vector<float>& sums) {
                   const std::vector<float> skip = residual.Read();
                   const std::vector<float> shift = biases.Read();
                   for (size_t i = 0; i < sums.size(); ++i) {
                     sums[i] += shift[i % shift.size()] + (adds ? skip[i] : 0);
                     if (relu) sums[i] = std::fmax(sums[i], 0.0f);
                   }
                 });
}

// Lists a failure and another math type first, as traps. The winner varies with the batch, so that
// tests reach each algorithm.
cudnnStatus_t Find(cudnnHandle_t handle, cudnnTensorDescriptor_t x, const void* /*x_data*/,
                   cudnnFilterDescriptor_t w, const void* /*w_data*/,
                   cudnnConvolutionDescriptor_t convolution, cudnnTensorDescriptor_t y,
                   void* y_data, int room, int* count, cudnnConvolutionFwdAlgoPerf_t* results,
                   void* /*workspace*/, size_t /*workspace_bytes*/) {
  const auto lock = Lock();
  const Problem problem{*x, *w, *convolution, *y};
  if (const cudnnStatus_t status = problem.Check(kImplicit)) return status;
  if (Synchronise(handle->stream) != CUDA_SUCCESS) return CUDNN_STATUS_EXECUTION_FAILED;
  if (!y->At(y_data).IsValid()) return Bad("the output is out of range");
  std::memset(y_data, 0xff, y->At(y_data).bytes());
  *count = 0;
  const auto list = [&](Algorithm algorithm, cudnnStatus_t status, float time,
                        cudnnMathType_t math) {
    if (*count < room)
      results[(*count)++] = {algorithm,           status, time, problem.WorkspaceBytes(algorithm),
                             CUDNN_DETERMINISTIC, math,   {}};
  };
  list(CUDNN_CONVOLUTION_FWD_ALGO_FFT, CUDNN_STATUS_NOT_SUPPORTED, -1, convolution->math);
  if (convolution->math != CUDNN_DEFAULT_MATH)
    list(kImplicit, CUDNN_STATUS_SUCCESS, 0.1f, CUDNN_DEFAULT_MATH);
  if (x->n == 2) list(kNonfused, CUDNN_STATUS_SUCCESS, 0.5f, convolution->math);
  if (x->n == 4) list(kImplicit, CUDNN_STATUS_SUCCESS, 0.5f, convolution->math);
  list(kPrecomputed, CUDNN_STATUS_SUCCESS, 1, convolution->math);
  return CUDNN_STATUS_SUCCESS;
}

// The calls for either gradient. They support ALGO_1 alone, and list a failure before it.
template <bool kOfFilters, typename Timing, typename Given, typename Result>
struct Backward {
  using Choice = decltype(Timing::algo);
  static constexpr size_t kWorkspace = 1000;

  static Problem ProblemOf(Given given, cudnnTensorDescriptor_t y,
                           cudnnConvolutionDescriptor_t convolution, Result result) {
    if constexpr (kOfFilters) return {*given, *result, *convolution, *y};
    return {*result, *given, *convolution, *y};
  }

  static cudnnStatus_t Measure(cudnnHandle_t /*handle*/, Given given, cudnnTensorDescriptor_t y,
                               cudnnConvolutionDescriptor_t convolution, Result result,
                               Choice algorithm, size_t* bytes) {
    *bytes = kWorkspace;
    if (algorithm != 1) return Refuse(CUDNN_STATUS_NOT_SUPPORTED, "an unsupported algorithm");
    return ProblemOf(given, y, convolution, result).Check(kImplicit);
  }

  static cudnnStatus_t Find(cudnnHandle_t handle, Given /*given*/, const void* /*given_data*/,
                            cudnnTensorDescriptor_t /*y*/, const void* /*y_data*/,
                            cudnnConvolutionDescriptor_t convolution, Result result,
                            void* result_data, int /*room*/, int* count, Timing* timings,
                            void* /*workspace*/, size_t /*workspace_bytes*/) {
    const auto lock = Lock();
    if (Synchronise(handle->stream) != CUDA_SUCCESS) return CUDNN_STATUS_EXECUTION_FAILED;
    if (!result->At(result_data).IsValid()) return Bad("the output is out of range");
    std::memset(result_data, 0xff, result->At(result_data).bytes());
    timings[0] = {Choice(2),           CUDNN_STATUS_NOT_SUPPORTED, -1, 0,
                  CUDNN_DETERMINISTIC, convolution->math,          {}};
    timings[1] = {Choice(1),           CUDNN_STATUS_SUCCESS, 1, kWorkspace,
                  CUDNN_DETERMINISTIC, convolution->math,    {}};
    *count = 2;
    return CUDNN_STATUS_SUCCESS;
  }

  static cudnnStatus_t Run(cudnnHandle_t handle, const void* alpha, Given given,
                           const void* given_data, cudnnTensorDescriptor_t y, const void* y_data,
                           cudnnConvolutionDescriptor_t convolution, Choice algorithm,
                           void* workspace, size_t workspace_bytes, const void* beta, Result result,
                           void* result_data) {
    const auto lock = Lock();
    size_t needed = 0;
    if (const cudnnStatus_t status =
            Measure(handle, given, y, convolution, result, algorithm, &needed))
      return status;
    if (*static_cast<const float*>(alpha) != 1 || *static_cast<const float*>(beta) != 0)
      return Bad("the factors are not 1.0f and 0.0f");
    if (workspace_bytes < needed || !IsOnDevice(workspace, workspace_bytes))
      return Bad("a bad workspace");
    const Operand first = given->At(given_data);
    const Operand second = y->At(y_data);
    const Operand out = result->At(result_data);
    if (!first.IsValid() || !second.IsValid() || !out.IsValid() || out.Overlaps(first) ||
        out.Overlaps(second)) {
      return Bad("a tensor is out of range, misaligned or overlapping");
    }
    const bool tf32 = !out.half && convolution->math != CUDNN_FMA_MATH;
    if (convolution->math != CUDNN_FMA_MATH) ++machine().library_tensor_core_calls;
    const CUresult error =
        Defer(handle->stream, [=, problem = ProblemOf(given, y, convolution, result)] {
          std::memset(workspace, 0xff, needed);
          out.Write(problem.Gradient(kOfFilters, first.Read(tf32), second.Read(tf32)));
        });
    return error == CUDA_SUCCESS ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_EXECUTION_FAILED;
  }
};

using BackwardData = Backward<false, cudnnConvolutionBwdDataAlgoPerf_t, cudnnFilterDescriptor_t,
                              cudnnTensorDescriptor_t>;
using BackwardFilter = Backward<true, cudnnConvolutionBwdFilterAlgoPerf_t, cudnnTensorDescriptor_t,
                                cudnnFilterDescriptor_t>;

}  // namespace
}  // namespace cuda_host

absl::StatusOr<salvo::cuda::Cudnn> salvo::cuda::LoadCudnn() {
  using namespace cuda_host;
  if (!machine().has_cudnn) return absl::FailedPreconditionError("libcudnn.so: not emulated");
  Cudnn cudnn;
  cudnn.cudnnGetErrorString = [](cudnnStatus_t) { return LastReason().c_str(); };
  cudnn.cudnnGetVersion = [] { return machine().cudnn_version; };
  cudnn.cudnnGetCudartVersion = []() -> size_t {
    return machine().cudnns_cuda_version > 0 ? machine().cudnns_cuda_version : CUDA_VERSION;
  };
  cudnn.cudnnCreate = [](cudnnHandle_t* handle) {
    if (machine().cudnns_cuda_version / 1000 != CUDA_VERSION / 1000 &&
        machine().cudnns_cuda_version > 0)
      Fault("a cuDNN for another CUDA has ended the process");
    if (machine().cudnn_version >= 91100 && machine().devices[CurrentDevice()].capability < 75)
      Fault("cuDNN has no code for the card");
    return New(handle);
  };
  cudnn.cudnnCreateTensorDescriptor = New;
  cudnn.cudnnCreateFilterDescriptor = New;
  cudnn.cudnnCreateConvolutionDescriptor = New;
  cudnn.cudnnCreateActivationDescriptor = New;
  cudnn.cudnnDestroy = Delete;
  cudnn.cudnnDestroyTensorDescriptor = Delete;
  cudnn.cudnnDestroyFilterDescriptor = Delete;
  cudnn.cudnnDestroyConvolutionDescriptor = Delete;
  cudnn.cudnnDestroyActivationDescriptor = Delete;
  cudnn.cudnnSetStream = [](cudnnHandle_t handle, CUstream stream) {
    handle->stream = stream;
    return CUDNN_STATUS_SUCCESS;
  };
  cudnn.cudnnSetTensor4dDescriptor = Describe;
  cudnn.cudnnSetFilter4dDescriptor = [](cudnnFilterDescriptor_t filter, cudnnDataType_t type,
                                        cudnnTensorFormat_t format, int k, int c, int h, int w) {
    return Describe(filter, format, type, k, c, h, w);
  };
  cudnn.cudnnSetConvolution2dDescriptor = [](cudnnConvolutionDescriptor_t convolution, int pad_h,
                                             int pad_w, int u, int v, int dilation_h,
                                             int dilation_w, cudnnConvolutionMode_t mode,
                                             cudnnDataType_t sums) {
    convolution->sums = sums;
    const bool plain = std::set{pad_h, pad_w, u, v, dilation_h, dilation_w} == std::set{1} &&
                       mode == CUDNN_CROSS_CORRELATION;
    return plain ? CUDNN_STATUS_SUCCESS : Bad("only plain padded cross-correlations are emulated");
  };
  cudnn.cudnnSetConvolutionMathType = [](cudnnConvolutionDescriptor_t convolution,
                                         cudnnMathType_t math) {
    convolution->math = math;
    return CUDNN_STATUS_SUCCESS;
  };
  cudnn.cudnnSetActivationDescriptor = [](cudnnActivationDescriptor_t activation,
                                          cudnnActivationMode_t mode, cudnnNanPropagation_t nans,
                                          double /*ceiling*/) {
    *activation = {mode, nans};
    return CUDNN_STATUS_SUCCESS;
  };
  cudnn.cudnnGetConvolutionForwardWorkspaceSize =
      [](cudnnHandle_t, cudnnTensorDescriptor_t x, cudnnFilterDescriptor_t w,
         cudnnConvolutionDescriptor_t convolution, cudnnTensorDescriptor_t y, Algorithm algorithm,
         size_t* bytes) {
        const Problem problem{*x, *w, *convolution, *y};
        *bytes = problem.WorkspaceBytes(algorithm);
        return problem.Check(algorithm);
      };
  cudnn.cudnnFindConvolutionForwardAlgorithmEx = Find;
  cudnn.cudnnConvolutionForward = Forward;
  cudnn.cudnnConvolutionBiasActivationForward = FusedForward;
  cudnn.cudnnFindConvolutionBackwardDataAlgorithmEx = BackwardData::Find;
  cudnn.cudnnGetConvolutionBackwardDataWorkspaceSize = BackwardData::Measure;
  cudnn.cudnnConvolutionBackwardData = BackwardData::Run;
  cudnn.cudnnFindConvolutionBackwardFilterAlgorithmEx = BackwardFilter::Find;
  cudnn.cudnnGetConvolutionBackwardFilterWorkspaceSize = BackwardFilter::Measure;
  cudnn.cudnnConvolutionBackwardFilter = BackwardFilter::Run;
  return cudnn;
}
