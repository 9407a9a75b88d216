#include "backends/cuda/runtime/launch.h"

#include <map>
#include <mutex>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "backends/cuda/runtime/launch_timer.h"
#include "base/status_macros.h"

namespace salvo::cuda {
namespace {

// The kernels of one card.
class LoadedKernels {
 public:
  absl::StatusOr<CUfunction> Get(const std::string& name, size_t shared_bytes) {
    Kernel& kernel = kernels_[name];
    if (!kernel.function) {
      ASSIGN_OR_RETURN(kernel.function, Find(name));
    }
    if (shared_bytes > kernel.shared_bytes) {
      RETURN_IF_ERROR(Check(driver().cuFuncSetAttribute(
                                kernel.function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                static_cast<int>(shared_bytes)),
                            "loading a kernel"));
      kernel.shared_bytes = shared_bytes;
    }
    return kernel.function;
  }

  absl::StatusOr<CUfunction> Find(const std::string& name) {
    for (size_t i = 0; i < KernelImages().size(); ++i) {
      if (i == modules_.size()) {
        CUmodule module = nullptr;
        const CUresult result = driver().cuModuleLoadData(&module, KernelImages()[i]);
        if (result == CUDA_ERROR_NO_BINARY_FOR_GPU)
          return absl::FailedPreconditionError("this Salvo was built for newer cards only");
        RETURN_IF_ERROR(Check(result, "loading the kernels"));
        modules_.push_back(module);
      }
      CUfunction function = nullptr;
      const CUresult result = driver().cuModuleGetFunction(&function, modules_[i], name.c_str());
      if (result == CUDA_ERROR_NOT_FOUND) continue;
      RETURN_IF_ERROR(Check(result, "loading a kernel"));
      return function;
    }
    return absl::NotFoundError("there is no kernel " + name);
  }

 private:
  struct Kernel {
    CUfunction function = nullptr;
    size_t shared_bytes = 48 << 10;  // What a kernel may take without asking.
  };

  std::vector<CUmodule> modules_;
  std::map<std::string, Kernel> kernels_;
};

// Asks the kernels of the selected card for one.
absl::StatusOr<CUfunction> Ask(
    absl::FunctionRef<absl::StatusOr<CUfunction>(LoadedKernels&)> question) {
  static std::mutex mutex;
  static std::map<CUcontext, LoadedKernels> by_card;
  const std::lock_guard lock(mutex);
  return question(by_card[CurrentContext()]);
}

absl::StatusOr<CUfunction> KernelNamed(const std::string& name, size_t shared_bytes) {
  return Ask([&](LoadedKernels& kernels) { return kernels.Get(name, shared_bytes); });
}

}  // namespace

absl::StatusOr<int> KernelCapability() {
  ASSIGN_OR_RETURN(CUfunction any, KernelNamed("ExpandFp32", 0));
  int capability = 0;
  RETURN_IF_ERROR(
      Check(driver().cuFuncGetAttribute(&capability, CU_FUNC_ATTRIBUTE_PTX_VERSION, any),
            "describing a kernel"));
  return capability;
}

absl::StatusOr<bool> HasKernel(const std::string& name) {
  const absl::Status found =
      Ask([&](LoadedKernels& kernels) { return kernels.Find(name); }).status();
  if (found.ok() || absl::IsNotFound(found)) return found.ok();
  return found;
}

absl::Status Launch::WithBytes(void* arguments, size_t size) const {
  ASSIGN_OR_RETURN(CUfunction function, KernelNamed(kernel, shared_bytes));
  // In this form the arguments come with their size.
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  void* buffer[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, arguments, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                    CU_LAUNCH_PARAM_END};
  const auto name = [&] {
    return absl::StrCat(kernel, ", ", grid.columns, " by ", grid.rows, " blocks");
  };
  return LaunchTimer::Around(stream, name, [&] {
    return Check(driver().cuLaunchKernel(function, grid.columns, grid.rows, 1, threads, 1, 1,
                                         shared_bytes, stream, nullptr, buffer),
                 "launching a kernel");
  });
}

}  // namespace salvo::cuda
