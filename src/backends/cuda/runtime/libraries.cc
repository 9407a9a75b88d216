#include "backends/cuda/runtime/libraries.h"

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "system/shared_library.h"

namespace salvo::cuda {

#define SALVO_FIND_FUNCTION(name) RETURN_IF_ERROR(library.Find(#name, table.name));

absl::StatusOr<Cudnn> LoadCudnn() {
  ASSIGN_OR_RETURN(const SharedLibrary library,
                   SharedLibrary::Open(absl::StrCat("libcudnn.so.", CUDNN_MAJOR)));
  Cudnn table;
  SALVO_CUDNN_FUNCTIONS(SALVO_FIND_FUNCTION)
  return table;
}

absl::StatusOr<Cublas> LoadCublas() {
  ASSIGN_OR_RETURN(const SharedLibrary library,
                   SharedLibrary::Open(absl::StrCat("libcublas.so.", CUBLAS_VER_MAJOR)));
  Cublas table;
  SALVO_CUBLAS_FUNCTIONS(SALVO_FIND_FUNCTION)
  SALVO_FIND_FUNCTION(cublasGemmEx)
  SALVO_FIND_FUNCTION(cublasGemmStridedBatchedEx)
  return table;
}

absl::StatusOr<Nccl> LoadNccl() {
  ASSIGN_OR_RETURN(const SharedLibrary library, SharedLibrary::Open("libnccl.so.2"));
  Nccl table;
  SALVO_FIND_FUNCTION(ncclGetErrorString)
  SALVO_FIND_FUNCTION(ncclGetUniqueId)
  SALVO_FIND_FUNCTION(ncclCommInitRank)
  SALVO_FIND_FUNCTION(ncclCommAbort)
  SALVO_FIND_FUNCTION(ncclAllReduce)
  return table;
}

}  // namespace salvo::cuda
