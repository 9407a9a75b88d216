#include "backends/cuda/matrix_multiplier.h"

#include "base/status_macros.h"

namespace salvo::cuda {

absl::StatusOr<MatrixMultiplier> MatrixMultiplier::Create(cudaStream_t stream, cudaDataType type,
                                                          bool reduced) {
  // With a workspace of its own, cuBLAS allocates nothing while a graph is captured.
  constexpr size_t kWorkspaceBytes = 4 << 20;
  ASSIGN_OR_RETURN(const Cublas cublas, LoadCublas());
  ASSIGN_OR_RETURN(DeviceMemory workspace, Allocate(kWorkspaceBytes));
  ASSIGN_OR_RETURN(auto handle,
                   cuda::Create(cublas, cublas.cublasCreate_v2, cublas.cublasDestroy_v2));
  // In this order, because setting the stream discards the workspace.
  RETURN_IF_ERROR(cublas.Check(cublas.cublasSetStream_v2(handle.get(), stream), "starting"));
  RETURN_IF_ERROR(cublas.Check(
      cublas.cublasSetWorkspace_v2(handle.get(), workspace.get(), kWorkspaceBytes), "starting"));
  // Otherwise the parts of a split sum may be added in fp16.
  RETURN_IF_ERROR(cublas.Check(
      cublas.cublasSetMathMode(handle.get(), CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION),
      "starting"));

  MatrixMultiplier multiplier(cublas, std::move(workspace), std::move(handle));
  multiplier.type_ = type;
  const bool half = type != CUDA_R_32F;
  if (half && !reduced) multiplier.arithmetic_ = CUBLAS_COMPUTE_32F_PEDANTIC;
  if (!half && reduced) multiplier.arithmetic_ = CUBLAS_COMPUTE_32F_FAST_TF32;
  return multiplier;
}

absl::Status MatrixMultiplier::Enqueue(const void* input, const void* weights, void* output,
                                       int rows, int inputs, int outputs) const {
  constexpr float kOne = 1;
  constexpr float kZero = 0;
  // cuBLAS is column-major, so it sees each of the three matrices transposed.
  return cublas_.Check(
      cublas_.cublasGemmEx(handle_.get(), CUBLAS_OP_T, CUBLAS_OP_N, outputs, rows, inputs, &kOne,
                           weights, type_, inputs, input, type_, inputs, &kZero, output, type_,
                           outputs, arithmetic_, CUBLAS_GEMM_DEFAULT),
      "multiplying");
}

absl::Status MatrixMultiplier::Enqueue(const instruction::Multiply& product) const {
  const auto& [rows, columns, depth, out, left, right, accumulates, scale, count] = product;
  const float kept = accumulates ? 1 : 0;
  const auto form = [](const auto& matrix) {
    return matrix.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
  };
  // A stride must not be zero, even where it is not used.
  const auto stride = [](const auto& matrix) { return std::max<long long>(matrix.next, 8); };
  return cublas_.Check(
      cublas_.cublasGemmStridedBatchedEx(
          handle_.get(), form(right), form(left), columns, rows, depth, &scale, right.data, type_,
          right.line, stride(right), left.data, type_, left.line, stride(left), &kept, out.data,
          CUDA_R_32F, out.line, stride(out), count, arithmetic_, CUBLAS_GEMM_DEFAULT),
      "multiplying");
}

}  // namespace salvo::cuda
