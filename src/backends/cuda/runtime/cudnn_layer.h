// cuDNN's descriptors for a 3x3 layer, which inference and training both need.
#pragma once

#include "backends/cuda/runtime/libraries.h"

namespace salvo::cuda {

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

// A 3x3 layer over whole boards, with the channels last.
struct CudnnLayer {
  static absl::StatusOr<CudnnLayer> Describe(const Cudnn& cudnn, const CudnnMode& mode, int boards,
                                             int inputs, int outputs);

  CudnnObject<cudnnTensorDescriptor_t> input;
  CudnnObject<cudnnTensorDescriptor_t> output;
  CudnnObject<cudnnTensorDescriptor_t> biases;
  CudnnObject<cudnnFilterDescriptor_t> filters;
  CudnnObject<cudnnConvolutionDescriptor_t> convolution;
};

}  // namespace salvo::cuda
