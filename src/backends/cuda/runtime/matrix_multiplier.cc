#include "backends/cuda/runtime/matrix_multiplier.h"

#include "base/status_macros.h"

namespace salvo::cuda {

absl::Status MatrixMultiplier::Start(const DeviceInfo& device, CUstream stream, cudaDataType type,
                                     bool tensor_cores) {
  // With a workspace of its own, cuBLAS allocates nothing while a graph is captured. The sizes are
  // those that its manual recommends.
  const size_t workspace_bytes = (device.capability >= kHopper ? 32 : 4) << 20;
  type_ = type;
  if (type != CUDA_R_32F && !tensor_cores) arithmetic_ = CUBLAS_COMPUTE_32F_PEDANTIC;
  if (type == CUDA_R_32F && tensor_cores) arithmetic_ = CUBLAS_COMPUTE_32F_FAST_TF32;
  ASSIGN_OR_RETURN(cublas_, LoadCublas());
  ASSIGN_OR_RETURN(workspace_, Allocate(workspace_bytes));
  ASSIGN_OR_RETURN(handle_, Create(cublas_, cublas_.cublasCreate_v2, cublas_.cublasDestroy_v2));
  const auto set = [&](auto function, auto... arguments) {
    return cublas_.Check(function(handle_.get(), arguments...), "starting");
  };
  // In this order, because setting the stream discards the workspace.
  RETURN_IF_ERROR(set(cublas_.cublasSetStream_v2, stream));
  RETURN_IF_ERROR(set(cublas_.cublasSetWorkspace_v2, workspace_.get(), workspace_bytes));
  // Otherwise the parts of a split sum may be added in fp16.
  return set(cublas_.cublasSetMathMode, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
}

absl::Status MatrixMultiplier::Enqueue(const void* input, const void* weights, void* output,
                                       int rows, int inputs, int outputs, bool fp16_sums) const {
  SALVO_ASSERT(!fp16_sums || type_ == CUDA_R_16F);
  // The two factors are in the type of the sums.
  constexpr float kFloats[] = {0, 1};
  constexpr uint16_t kHalves[] = {0, 0x3c00};
  const auto factor = [&](int value) -> const void* {
    if (fp16_sums) return &kHalves[value];
    return &kFloats[value];
  };
  // cuBLAS is column-major, so it sees each of the three matrices transposed.
  return cublas_.Check(
      cublas_.cublasGemmEx(handle_.get(), CUBLAS_OP_T, CUBLAS_OP_N, outputs, rows, inputs,
                           factor(1), weights, type_, inputs, input, type_, inputs, factor(0),
                           output, type_, outputs, fp16_sums ? CUBLAS_COMPUTE_16F : arithmetic_,
                           CUBLAS_GEMM_DEFAULT),
      "multiplying");
}

absl::Status MatrixMultiplier::Enqueue(const graph::instruction::Multiply& product) const {
  const auto& [rows, columns, depth, out, left, right, accumulates, scale, count] = product;
  const float kept = accumulates ? 1 : 0;
  const auto form = [](const auto& matrix) {
    return matrix.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
  };
  // A stride must not be zero, even where it is not used.
  const auto stride = [](const auto& matrix) {
    return std::max<long long>(matrix.matrix_stride, 8);
  };
  return cublas_.Check(
      cublas_.cublasGemmStridedBatchedEx(
          handle_.get(), form(right), form(left), columns, rows, depth, &scale, right.data, type_,
          right.row_stride, stride(right), left.data, type_, left.row_stride, stride(left), &kept,
          out.data, out.format == graph::NumberFormat::kFp32 ? CUDA_R_32F : type_, out.row_stride,
          stride(out), count, arithmetic_, CUBLAS_GEMM_DEFAULT),
      "multiplying");
}

}  // namespace salvo::cuda
