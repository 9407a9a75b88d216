#include "backends/cuda/runtime/cudnn_layer.h"

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace salvo::cuda {

absl::StatusOr<Cudnn> LoadCudnnFor(const DeviceInfo& device) {
  constexpr size_t kFirstWithoutOldCards = 91100;  // 9.11.0
  ASSIGN_OR_RETURN(const Cudnn cudnn, LoadCudnn());
  // Its builds for each CUDA have one file name. Each opens its own CUDA's cuBLAS, and aborts
  // without it.
  const size_t cuda = cudnn.cudnnGetCudartVersion() / 1000;
  if (cuda != CUDA_VERSION / 1000) {
    return absl::FailedPreconditionError(absl::StrCat(
        "this cuDNN is for CUDA ", cuda, ", and this Salvo for CUDA ", CUDA_VERSION / 1000));
  }
  if (device.capability < kTuring && cudnn.cudnnGetVersion() >= kFirstWithoutOldCards)
    return absl::FailedPreconditionError(device.name + " needs cuDNN 9.10 or earlier");
  return cudnn;
}

absl::StatusOr<CudnnLayer> CudnnLayer::Describe(const Cudnn& cudnn, const CudnnMode& mode,
                                                int boards, int inputs, int outputs,
                                                cudnnTensorFormat_t layout) {
  const auto described = [&](cudnnStatus_t status) {
    return cudnn.Check(status, "describing a layer");
  };
  const auto tensor = [&](int count, int channels,
                          int side) -> absl::StatusOr<CudnnObject<cudnnTensorDescriptor_t>> {
    ASSIGN_OR_RETURN(auto made, Create(cudnn, cudnn.cudnnCreateTensorDescriptor,
                                       cudnn.cudnnDestroyTensorDescriptor));
    RETURN_IF_ERROR(described(cudnn.cudnnSetTensor4dDescriptor(made.get(), layout, mode.data, count,
                                                               channels, side, side)));
    return made;
  };
  ASSIGN_OR_RETURN(auto input, tensor(boards, inputs, 8));
  ASSIGN_OR_RETURN(auto output, tensor(boards, outputs, 8));
  ASSIGN_OR_RETURN(auto biases, tensor(1, outputs, 1));
  ASSIGN_OR_RETURN(auto filters, Create(cudnn, cudnn.cudnnCreateFilterDescriptor,
                                        cudnn.cudnnDestroyFilterDescriptor));
  RETURN_IF_ERROR(described(
      cudnn.cudnnSetFilter4dDescriptor(filters.get(), mode.data, layout, outputs, inputs, 3, 3)));
  ASSIGN_OR_RETURN(auto convolution, Create(cudnn, cudnn.cudnnCreateConvolutionDescriptor,
                                            cudnn.cudnnDestroyConvolutionDescriptor));
  RETURN_IF_ERROR(described(cudnn.cudnnSetConvolution2dDescriptor(
      convolution.get(), 1, 1, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION, mode.sums)));
  RETURN_IF_ERROR(described(cudnn.cudnnSetConvolutionMathType(convolution.get(), mode.math)));
  return CudnnLayer{std::move(input), std::move(output), std::move(biases), std::move(filters),
                    std::move(convolution)};
}

}  // namespace salvo::cuda
