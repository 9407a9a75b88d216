#pragma once

#include "backends/cuda/libraries.h"
#include "backends/cuda/runtime.h"
#include "neural/learning/training_device.h"

namespace salvo::cuda {

// Dense layers on cuBLAS, for one stream. Sums are always fp32.
class MatrixMultiplier {
 public:
  // `reduced` permits tensor cores for 16 bits, and TF32 for fp32.
  static absl::StatusOr<MatrixMultiplier> Create(cudaStream_t stream, cudaDataType type,
                                                 bool reduced);

  // output[rows][outputs] = input[rows][inputs] * transposed(weights[outputs][inputs])
  absl::Status Enqueue(const void* input, const void* weights, void* output, int rows, int inputs,
                       int outputs) const;
  // The operands are of the multiplier's type, whatever their pointers say. The result is fp32.
  absl::Status Enqueue(const instruction::Multiply& product) const;

 private:
  MatrixMultiplier(const Cublas& cublas, DeviceMemory workspace,
                   LibraryObject<cublasHandle_t, cublasStatus_t> handle)
      : cublas_(cublas), workspace_(std::move(workspace)), handle_(std::move(handle)) {}

  Cublas cublas_;
  DeviceMemory workspace_;
  LibraryObject<cublasHandle_t, cublasStatus_t> handle_;
  cudaDataType type_ = CUDA_R_32F;
  cublasComputeType_t arithmetic_ = CUBLAS_COMPUTE_32F;
};

}  // namespace salvo::cuda
