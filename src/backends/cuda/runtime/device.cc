// Finds the cards, and what each can do.
#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "backends/cuda/cuda_backend.h"
#include "backends/cuda/runtime/runtime.h"
#include "base/status_macros.h"

namespace salvo::cuda {
namespace {

// The TU116 and TU117 chips accept tensor-core instructions but run them slowly, and no attribute
// tells them from other Turing chips.
bool LacksTensorCores(const DeviceInfo& device) {
  constexpr std::array kNames{"GTX 16", "MX450", "MX550", "T400",  "T500",  "T550",
                              "T600",   "T1000", "T1200", "T2000", "CMP 30"};
  return device.capability == kTuring && std::ranges::any_of(kNames, [&](const char* name) {
           return absl::StrContains(device.name, name);
         });
}

absl::StatusOr<int> CountDevices() {
  int count = 0;
  const cudaError_t error = cudaGetDeviceCount(&count);
  if (error == cudaErrorInsufficientDriver || error == cudaErrorStubLibrary) {
    return absl::FailedPreconditionError(
        absl::StrCat("there is no NVIDIA driver for CUDA ", CUDART_VERSION / 1000));
  }
  if (error == cudaErrorNoDevice) return absl::FailedPreconditionError("there is no NVIDIA GPU");
  RETURN_IF_ERROR(Check(error, "looking for GPUs"));
  return count;
}

}  // namespace

absl::StatusOr<DeviceInfo> DescribeDevice(int gpu) {
  ASSIGN_OR_RETURN(const int count, CountDevices());
  if (gpu >= count) {
    return absl::NotFoundError(absl::StrCat("there is no GPU ", gpu, ": the last is ", count - 1));
  }
  cudaDeviceProp properties{};
  RETURN_IF_ERROR(Check(cudaGetDeviceProperties(&properties, gpu), "describing the GPU"));
  DeviceInfo device{.name = properties.name,
                    .capability = 10 * properties.major + properties.minor,
                    .multiprocessors = properties.multiProcessorCount,
                    .shared_bytes = properties.sharedMemPerBlockOptin};
  // Pascal's consumer cards, 6.1, run fp16 at a 64th of the speed of fp32.
  device.has_fast_fp16 = device.capability >= 53 && device.capability != 61;
  device.has_tensor_cores = device.capability >= kVolta && !LacksTensorCores(device);
  return device;
}

}  // namespace salvo::cuda
