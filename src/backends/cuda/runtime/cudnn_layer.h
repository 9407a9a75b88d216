// cuDNN's descriptors for a 3x3 layer, which inference and training both need.
#pragma once

#include "backends/cuda/cuda_backend.h"
#include "backends/cuda/runtime/libraries.h"

namespace salvo::cuda {

// Refuses a cuDNN that could end the process, or that has no code for the card.
absl::StatusOr<Cudnn> LoadCudnnFor(const DeviceInfo& device);

template <typename Handle>
using CudnnObject = LibraryObject<Handle, cudnnStatus_t>;

struct CudnnMode {
  const char* description;
  cudnnDataType_t data;
  cudnnDataType_t sums;
  // CUDNN_DEFAULT_MATH would permit TF32.
  cudnnMathType_t math;
};

// Enough for unfused Winograd, which transforms the input, the output and the filters to 2.25 times
// their size, unless that is out of all proportion. Takes the bytes of one tensor and the filters.
inline size_t WorkspaceBytes(size_t bytes) { return std::min<size_t>(5 * bytes, 512 << 20); }

// A 3x3 layer over whole boards.
struct CudnnLayer {
  static absl::StatusOr<CudnnLayer> Describe(const Cudnn& cudnn, const CudnnMode& mode, int boards,
                                             int inputs, int outputs,
                                             cudnnTensorFormat_t layout = CUDNN_TENSOR_NHWC);

  CudnnObject<cudnnTensorDescriptor_t> input;
  CudnnObject<cudnnTensorDescriptor_t> output;
  CudnnObject<cudnnTensorDescriptor_t> biases;
  CudnnObject<cudnnFilterDescriptor_t> filters;
  CudnnObject<cudnnConvolutionDescriptor_t> convolution;
};

}  // namespace salvo::cuda
