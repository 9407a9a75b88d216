#include "backends/cuda/runtime/libraries.h"

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "system/shared_library.h"

namespace salvo::cuda {

namespace {

// The first step lets cuda.h put the name of a later version in place of ours.
#define SALVO_FIND_FUNCTION(name) SALVO_FIND_EXACTLY(name)
#define SALVO_FIND_EXACTLY(name) RETURN_IF_ERROR(library.Find(#name, table.name));

absl::StatusOr<SharedLibrary> OpenNvidiaLibrary(const char* name, int version) {
#ifdef _WIN32
  return SharedLibrary::Open(absl::StrCat(name, "64_", version, ".dll"));
#else
  return SharedLibrary::Open(absl::StrCat("lib", name, ".so.", version));
#endif
}

absl::StatusOr<Driver> OpenDriver() {
#ifdef _WIN32
  const absl::StatusOr<SharedLibrary> opened = SharedLibrary::Open("nvcuda.dll");
#else
  const absl::StatusOr<SharedLibrary> opened = SharedLibrary::Open("libcuda.so.1");
#endif
  constexpr int kMajor = CUDA_VERSION / 1000;
  const std::string lack = absl::StrCat("there is no NVIDIA driver for CUDA ", kMajor);
  if (!opened.ok()) return absl::FailedPreconditionError(lack);
  const SharedLibrary& library = *opened;
  Driver table;
  SALVO_FIND_FUNCTION(cuDriverGetVersion)
  int version = 0;
  // The toolkit's stub of the driver fails here.
  if (table.cuDriverGetVersion(&version) != CUDA_SUCCESS)
    return absl::FailedPreconditionError(lack);
  if (version / 1000 < kMajor)
    return absl::FailedPreconditionError(absl::StrCat(lack, ", only for CUDA ", version / 1000));
  SALVO_DRIVER_FUNCTIONS(SALVO_FIND_FUNCTION)
  return table;
}

const absl::StatusOr<Driver>& OpenedDriver() {
  static const absl::StatusOr<Driver> opened = OpenDriver();
  return opened;
}

}  // namespace

absl::Status LoadDriver() { return OpenedDriver().status(); }
const Driver& driver() { return *OpenedDriver(); }

absl::StatusOr<Cudnn> LoadCudnn() {
  ASSIGN_OR_RETURN(const SharedLibrary library, OpenNvidiaLibrary("cudnn", CUDNN_MAJOR));
  Cudnn table;
  SALVO_CUDNN_FUNCTIONS(SALVO_FIND_FUNCTION)
  return table;
}

absl::StatusOr<Cublas> LoadCublas() {
  ASSIGN_OR_RETURN(const SharedLibrary library, OpenNvidiaLibrary("cublas", CUBLAS_VER_MAJOR));
  Cublas table;
  SALVO_CUBLAS_FUNCTIONS(SALVO_FIND_FUNCTION)
  SALVO_FIND_FUNCTION(cublasGemmEx)
  SALVO_FIND_FUNCTION(cublasGemmStridedBatchedEx)
  return table;
}

absl::StatusOr<Nccl> LoadNccl() {
  ASSIGN_OR_RETURN(const SharedLibrary library, OpenNvidiaLibrary("nccl", 2));
  Nccl table;
  SALVO_FIND_FUNCTION(ncclGetErrorString)
  SALVO_FIND_FUNCTION(ncclGetUniqueId)
  SALVO_FIND_FUNCTION(ncclCommInitRank)
  SALVO_FIND_FUNCTION(ncclCommAbort)
  SALVO_FIND_FUNCTION(ncclAllReduce)
  return table;
}

}  // namespace salvo::cuda
