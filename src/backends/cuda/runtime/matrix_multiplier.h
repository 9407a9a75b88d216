// Matrix products on cuBLAS, for one stream.  Sums are fp32 unless a call asks otherwise.
#pragma once

#include "backends/cuda/cuda_backend.h"
#include "backends/cuda/runtime/libraries.h"
#include "backends/cuda/runtime/runtime.h"
#include "graph/training/instructions.h"

namespace salvo::cuda {

class MatrixMultiplier {
 public:
  // For fp32, tensor cores mean TF32.
  absl::Status Start(const DeviceInfo& device, CUstream stream, cudaDataType type,
                     bool tensor_cores);

  // output[rows][outputs] = input[rows][inputs] * transposed(weights[outputs][inputs])
  absl::Status Enqueue(const void* input, const void* weights, void* output, int rows, int inputs,
                       int outputs, bool fp16_sums = false) const;
  // The operands are of the multiplier's type, whatever their pointers say. The result is of that
  // type too, or fp32.
  absl::Status Enqueue(const graph::instruction::Multiply& product) const;

 private:
  Cublas cublas_;
  DeviceMemory workspace_;
  LibraryObject<cublasHandle_t, cublasStatus_t> handle_{nullptr, nullptr};
  cudaDataType type_ = CUDA_R_32F;
  cublasComputeType_t arithmetic_ = CUBLAS_COMPUTE_32F;
};

}  // namespace salvo::cuda
