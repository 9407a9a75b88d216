// cuDNN, cuBLAS and NCCL as tables of functions. They are opened when a backend asks for them, so
// that Salvo starts without them.
#pragma once

#include <cublas_v2.h>
#include <cudnn.h>

#include "absl/status/statusor.h"
#include "backends/cuda/runtime/driver.h"

namespace salvo::cuda {

#define SALVO_CUDNN_FUNCTIONS(X)                    \
  X(cudnnGetVersion)                                \
  X(cudnnGetCudartVersion)                          \
  X(cudnnGetErrorString)                            \
  X(cudnnCreate)                                    \
  X(cudnnDestroy)                                   \
  X(cudnnSetStream)                                 \
  X(cudnnCreateTensorDescriptor)                    \
  X(cudnnSetTensor4dDescriptor)                     \
  X(cudnnDestroyTensorDescriptor)                   \
  X(cudnnCreateFilterDescriptor)                    \
  X(cudnnSetFilter4dDescriptor)                     \
  X(cudnnDestroyFilterDescriptor)                   \
  X(cudnnCreateConvolutionDescriptor)               \
  X(cudnnSetConvolution2dDescriptor)                \
  X(cudnnSetConvolutionMathType)                    \
  X(cudnnDestroyConvolutionDescriptor)              \
  X(cudnnCreateActivationDescriptor)                \
  X(cudnnSetActivationDescriptor)                   \
  X(cudnnDestroyActivationDescriptor)               \
  X(cudnnFindConvolutionForwardAlgorithmEx)         \
  X(cudnnGetConvolutionForwardWorkspaceSize)        \
  X(cudnnConvolutionForward)                        \
  X(cudnnFindConvolutionBackwardDataAlgorithmEx)    \
  X(cudnnGetConvolutionBackwardDataWorkspaceSize)   \
  X(cudnnConvolutionBackwardData)                   \
  X(cudnnFindConvolutionBackwardFilterAlgorithmEx)  \
  X(cudnnGetConvolutionBackwardFilterWorkspaceSize) \
  X(cudnnConvolutionBackwardFilter)                 \
  X(cudnnConvolutionBiasActivationForward)

#define SALVO_CUBLAS_FUNCTIONS(X) \
  X(cublasGetStatusString)        \
  X(cublasCreate_v2)              \
  X(cublasDestroy_v2)             \
  X(cublasSetStream_v2)           \
  X(cublasSetWorkspace_v2)        \
  X(cublasSetMathMode)

struct Cudnn {
  absl::Status Check(cudnnStatus_t status, const char* doing) const;

  SALVO_CUDNN_FUNCTIONS(SALVO_DECLARE_POINTER)
};

struct Cublas {
  absl::Status Check(cublasStatus_t status, const char* doing) const;

  SALVO_CUBLAS_FUNCTIONS(SALVO_DECLARE_POINTER)
  // Overloaded in C++, so their types must be spelt out.
  cublasStatus_t (*cublasGemmEx)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int m, int n,
                                 int k, const void* alpha, const void* a, cudaDataType, int lda,
                                 const void* b, cudaDataType, int ldb, const void* beta, void* c,
                                 cudaDataType, int ldc, cublasComputeType_t,
                                 cublasGemmAlgo_t) = nullptr;
  cublasStatus_t (*cublasGemmStridedBatchedEx)(
      cublasHandle_t, cublasOperation_t, cublasOperation_t, int m, int n, int k, const void* alpha,
      const void* a, cudaDataType, int lda, long long a_stride, const void* b, cudaDataType,
      int ldb, long long b_stride, const void* beta, void* c, cudaDataType, int ldc,
      long long c_stride, int count, cublasComputeType_t, cublasGemmAlgo_t) = nullptr;
};

// Spelt out, so that building Salvo needs no NCCL. A test compares it with nccl.h.
struct Nccl {
  static constexpr int kSum = 0;
  static constexpr int kFloat32 = 7;
  static constexpr int kBfloat16 = 9;

  struct Id {
    char bytes[128];
  };

  absl::Status Check(int result, const char* doing) const;

  const char* (*ncclGetErrorString)(int) = nullptr;
  int (*ncclGetUniqueId)(Id*) = nullptr;
  int (*ncclCommInitRank)(void** communicator, int ranks, Id, int rank) = nullptr;
  int (*ncclCommAbort)(void* communicator) = nullptr;
  int (*ncclAllReduce)(const void* from, void* to, size_t count, int type, int operation,
                       void* communicator, CUstream) = nullptr;
};

absl::StatusOr<Cudnn> LoadCudnn();
absl::StatusOr<Cublas> LoadCublas();
absl::StatusOr<Nccl> LoadNccl();

inline absl::Status LibraryError(const char* library, const char* doing, const char* cause,
                                 bool out_of_memory) {
  return {out_of_memory ? absl::StatusCode::kResourceExhausted : absl::StatusCode::kInternal,
          std::string(library) + " failed while " + doing + ": " + cause};
}

inline absl::Status Cudnn::Check(cudnnStatus_t status, const char* doing) const {
  if (status == CUDNN_STATUS_SUCCESS) return absl::OkStatus();
#if CUDNN_MAJOR >= 9
  const bool out_of_memory = status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED;
#else
  const bool out_of_memory = status == CUDNN_STATUS_ALLOC_FAILED;
#endif
  return LibraryError("cuDNN", doing, cudnnGetErrorString(status), out_of_memory);
}

inline absl::Status Cublas::Check(cublasStatus_t status, const char* doing) const {
  if (status == CUBLAS_STATUS_SUCCESS) return absl::OkStatus();
  return LibraryError("cuBLAS", doing, cublasGetStatusString(status),
                      status == CUBLAS_STATUS_ALLOC_FAILED);
}

inline absl::Status Nccl::Check(int result, const char* doing) const {
  return result == 0 ? absl::OkStatus()
                     : LibraryError("NCCL", doing, ncclGetErrorString(result), false);
}

// Owns a handle or descriptor of either library.
template <typename Handle, typename Result>
using LibraryObject = std::unique_ptr<std::remove_pointer_t<Handle>, Result (*)(Handle)>;

template <typename Handle, typename Result>
absl::StatusOr<LibraryObject<Handle, Result>> Create(const auto& library, Result (*create)(Handle*),
                                                     Result (*destroy)(Handle)) {
  Handle handle = nullptr;
  if (absl::Status status = library.Check(create(&handle), "starting"); !status.ok()) return status;
  return LibraryObject<Handle, Result>(handle, destroy);
}

}  // namespace salvo::cuda
