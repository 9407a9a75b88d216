
#include "backends/cuda/kernels/product.h"
#include "backends/cuda/runtime/libraries.h"
#include "cuda_host/machine.h"
#include "cuda_host/operands.h"

struct cublasContext {
  int device = cuda_host::CurrentDevice();
  CUstream stream = nullptr;
  bool has_workspace = false;
  bool exact_reductions = false;
};

namespace cuda_host {
namespace {

cublasStatus_t BadGemm(const char* reason) { return Refuse(CUBLAS_STATUS_INVALID_VALUE, reason); }

// `count` column-major matrices.
struct Matrices {
  Operand Span(int count) const {
    const size_t size = (count - 1) * stride + static_cast<size_t>(columns - 1) * line + rows;
    return {data, size, type != CUDA_R_32F, type == CUDA_R_16BF};
  }

  // One matrix's columns or, `across`, its rows, one after another.
  std::vector<float> Lines(int index, bool across, bool tf32) const {
    std::vector<float> values(static_cast<size_t>(rows) * columns);
    const Operand all = Span(1);
    for (size_t column = 0; column < static_cast<size_t>(columns); ++column) {
      for (size_t row = 0; row < static_cast<size_t>(rows); ++row) {
        values[across ? row * columns + column : column * rows + row] =
            all.At(index * stride + column * line + row, tf32);
      }
    }
    return values;
  }

  const void* data;
  cudaDataType type;
  int rows, columns, line;
  long long stride;
};

cublasStatus_t GemmBatch(cublasHandle_t handle, cublasOperation_t trans_a,
                         cublasOperation_t trans_b, int m, int n, int k, const void* alpha,
                         const void* a_data, cudaDataType a_type, int lda, long long a_stride,
                         const void* b_data, cudaDataType b_type, int ldb, long long b_stride,
                         const void* beta, void* c_data, cudaDataType c_type, int ldc,
                         long long c_stride, int count, cublasComputeType_t arithmetic,
                         cublasGemmAlgo_t algorithm) {
  const auto lock = Lock();
  const bool half = a_type == CUDA_R_16F || a_type == CUDA_R_16BF;
  const bool tf32 = arithmetic == CUBLAS_COMPUTE_32F_FAST_TF32;
  const bool half_sums = arithmetic == CUBLAS_COMPUTE_16F;
  const bool turn_a = trans_a == CUBLAS_OP_T;
  const bool turn_b = trans_b == CUBLAS_OP_T;
  const Matrices a{a_data, a_type, turn_a ? k : m, turn_a ? m : k, lda, a_stride};
  const Matrices b{b_data, b_type, turn_b ? n : k, turn_b ? k : n, ldb, b_stride};
  const Matrices c{c_data, c_type, m, n, ldc, c_stride};
  if (handle->device != CurrentDevice()) return BadGemm("the handle belongs to another device");
  if (algorithm != CUBLAS_GEMM_DEFAULT) return BadGemm("only the default algorithm is emulated");
  if (b_type != a_type || (c_type != a_type && c_type != CUDA_R_32F) ||
      (!half && a_type != CUDA_R_32F) ||
      !(arithmetic == CUBLAS_COMPUTE_32F || arithmetic == CUBLAS_COMPUTE_32F_PEDANTIC ||
        (tf32 && !half) || (half_sums && c_type == CUDA_R_16F))) {
    return BadGemm("no such combination of types");
  }
  const float scale = Operand{alpha, 1, half_sums}.At(0, false);
  const float kept = Operand{beta, 1, half_sums}.At(0, false);
  if (!(scale > 0.01f && scale < 100) || (kept != 0 && kept != 1))
    return BadGemm("the factors are not in the type of the sums");
  if (half && !handle->exact_reductions) return BadGemm("split sums could be added in fp16");
  if (IsCapturing(handle->stream) && !handle->has_workspace)
    return BadGemm("a capture without a workspace");
  bool ragged = m % 8 != 0 || k % 8 != 0;
  for (const Matrices& matrices : {a, b, c}) {
    const Operand span = matrices.Span(count);
    if (matrices.line < matrices.rows || matrices.stride == 0 ||
        !IsOnDevice(span.data, span.bytes())) {
      return BadGemm("a matrix is out of range, or has a bad stride");
    }
    ragged = ragged || !span.IsValid();
  }
  if (c.Span(count).Overlaps(a.Span(count)) || c.Span(count).Overlaps(b.Span(count)) ||
      (count > 1 && static_cast<size_t>(c_stride) < c.Span(1).count)) {
    return BadGemm("a result overlaps another matrix");
  }
  if (ragged) ++machine().ragged_library_calls;
  if (tf32 || (half && arithmetic == CUBLAS_COMPUTE_32F)) ++machine().library_tensor_core_calls;

  const bool adds = kept == 1;
  const char* const name = half_sums ? "cuBLASFp16Sums" : "cuBLASFp32Sums";
  if (machine().on_launch) {
    salvo::cuda::ProductArguments product{{b_data, a_data, n, k, m}, {}, {}, nullptr, nullptr};
    product.epilogue.output = c_data;
    machine().on_launch(name, handle->stream, &product);
  }
  const CUresult error = Defer(handle->stream, name, [=] {
    const Operand result = c.Span(count);
    for (int index = 0; index < count; ++index) {
      const std::vector<float> left = a.Lines(index, !turn_a, tf32);
      const std::vector<float> right = b.Lines(index, turn_b, tf32);
      for (size_t i = 0; i < static_cast<size_t>(m) * n; ++i) {
        const size_t at = index * c_stride + i / m * ldc + i % m;
        const float* const x = &left[i % m * k];
        const float* const y = &right[i / m * k];
        const float sum = TensorCoreSum(k, half_sums, [&](size_t j) { return x[j] * y[j]; });
        result.Set(at, scale * sum + (adds ? result.At(at, false) : 0));
      }
    }
  });
  return error == CUDA_SUCCESS ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}

cublasStatus_t Gemm(cublasHandle_t handle, cublasOperation_t trans_a, cublasOperation_t trans_b,
                    int m, int n, int k, const void* alpha, const void* a, cudaDataType a_type,
                    int lda, const void* b, cudaDataType b_type, int ldb, const void* beta, void* c,
                    cudaDataType c_type, int ldc, cublasComputeType_t arithmetic,
                    cublasGemmAlgo_t algorithm) {
  return GemmBatch(handle, trans_a, trans_b, m, n, k, alpha, a, a_type, lda, 1, b, b_type, ldb, 1,
                   beta, c, c_type, ldc, 1, 1, arithmetic, algorithm);
}

}  // namespace
}  // namespace cuda_host

absl::StatusOr<salvo::cuda::Cublas> salvo::cuda::LoadCublas() {
  Cublas cublas;
  cublas.cublasGetStatusString = [](cublasStatus_t) { return cuda_host::LastReason().c_str(); };
  cublas.cublasCreate_v2 = [](cublasHandle_t* handle) {
    *handle = new cublasContext;
    return CUBLAS_STATUS_SUCCESS;
  };
  cublas.cublasDestroy_v2 = [](cublasHandle_t handle) {
    delete handle;
    return CUBLAS_STATUS_SUCCESS;
  };
  cublas.cublasSetStream_v2 = [](cublasHandle_t handle, CUstream stream) {
    handle->stream = stream;
    handle->has_workspace = false;
    return CUBLAS_STATUS_SUCCESS;
  };
  cublas.cublasSetWorkspace_v2 = [](cublasHandle_t handle, void* workspace, size_t bytes) {
    const auto lock = cuda_host::Lock();
    const bool is_hopper = cuda_host::machine().devices[handle->device].capability >= 90;
    if (bytes < (is_hopper ? 32U : 4U) << 20) return cuda_host::BadGemm("a small workspace");
    handle->has_workspace = cuda_host::IsOnDevice(workspace, bytes) &&
                            reinterpret_cast<uintptr_t>(workspace) % 256 == 0;
    return handle->has_workspace ? CUBLAS_STATUS_SUCCESS : cuda_host::BadGemm("a bad workspace");
  };
  cublas.cublasSetMathMode = [](cublasHandle_t handle, cublasMath_t mode) {
    handle->exact_reductions = (mode & CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION) != 0;
    return CUBLAS_STATUS_SUCCESS;
  };
  cublas.cublasGemmEx = cuda_host::Gemm;
  cublas.cublasGemmStridedBatchedEx = cuda_host::GemmBatch;
  return cublas;
}
