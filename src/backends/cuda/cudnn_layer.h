#pragma once

#include "backends/cuda/libraries.h"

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
