#include "backends/cuda/runtime/cudnn_layer.h"

#include "base/status_macros.h"

namespace salvo::cuda {

absl::StatusOr<CudnnLayer> CudnnLayer::Describe(const Cudnn& cudnn, const CudnnMode& mode,
                                                int boards, int inputs, int outputs) {
  const auto described = [&](cudnnStatus_t status) {
    return cudnn.Check(status, "describing a layer");
  };
  const auto tensor = [&](int count, int channels,
                          int side) -> absl::StatusOr<CudnnObject<cudnnTensorDescriptor_t>> {
    ASSIGN_OR_RETURN(auto made, Create(cudnn, cudnn.cudnnCreateTensorDescriptor,
                                       cudnn.cudnnDestroyTensorDescriptor));
    RETURN_IF_ERROR(described(cudnn.cudnnSetTensor4dDescriptor(
        made.get(), CUDNN_TENSOR_NHWC, mode.data, count, channels, side, side)));
    return made;
  };
  ASSIGN_OR_RETURN(auto input, tensor(boards, inputs, 8));
  ASSIGN_OR_RETURN(auto output, tensor(boards, outputs, 8));
  ASSIGN_OR_RETURN(auto biases, tensor(1, outputs, 1));
  ASSIGN_OR_RETURN(auto filters, Create(cudnn, cudnn.cudnnCreateFilterDescriptor,
                                        cudnn.cudnnDestroyFilterDescriptor));
  RETURN_IF_ERROR(described(cudnn.cudnnSetFilter4dDescriptor(
      filters.get(), mode.data, CUDNN_TENSOR_NHWC, outputs, inputs, 3, 3)));
  ASSIGN_OR_RETURN(auto convolution, Create(cudnn, cudnn.cudnnCreateConvolutionDescriptor,
                                            cudnn.cudnnDestroyConvolutionDescriptor));
  RETURN_IF_ERROR(described(cudnn.cudnnSetConvolution2dDescriptor(
      convolution.get(), 1, 1, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION, mode.sums)));
  RETURN_IF_ERROR(described(cudnn.cudnnSetConvolutionMathType(convolution.get(), mode.math)));
  return CudnnLayer{std::move(input), std::move(output), std::move(biases), std::move(filters),
                    std::move(convolution)};
}

}  // namespace salvo::cuda
