// Finds the cards, and what each can do.
#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "backends/cuda/cuda_backend.h"
#include "backends/cuda/runtime/launch.h"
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
  RETURN_IF_ERROR(LoadDriver());
  const CUresult started = driver().cuInit(0);
  if (started == CUDA_ERROR_NO_DEVICE)
    return absl::FailedPreconditionError("there is no NVIDIA GPU");
  RETURN_IF_ERROR(Check(started, "looking for GPUs"));
  int count = 0;
  RETURN_IF_ERROR(Check(driver().cuDeviceGetCount(&count), "looking for GPUs"));
  return count;
}

}  // namespace

absl::StatusOr<DeviceInfo> DescribeDevice(int gpu) {
  ASSIGN_OR_RETURN(const int count, CountDevices());
  if (gpu >= count) {
    return absl::NotFoundError(absl::StrCat("there is no GPU ", gpu, ": the last is ", count - 1));
  }
  RETURN_IF_ERROR(CheckHealth(gpu));
  absl::Status status;
  const auto ask = [&](CUresult result) { status.Update(Check(result, "describing the GPU")); };
  CUdevice handle = 0;
  ask(driver().cuDeviceGet(&handle, gpu));
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    ask(driver().cuDeviceGetAttribute(&value, which, handle));
    return value;
  };
  std::array<char, 256> name{};
  ask(driver().cuDeviceGetName(name.data(), name.size() - 1, handle));
  DeviceInfo device{.name = name.data()};
  device.capability = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                      attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  device.multiprocessors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  device.shared_bytes = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  ask(driver().cuDriverGetVersion(&device.driver_version));
  RETURN_IF_ERROR(status);
  // Pascal's consumer cards, 6.1, run fp16 at a 64th of the speed of fp32.
  device.has_fast_fp16 = device.capability >= 53 && device.capability != 61;
  device.has_tensor_cores = device.capability >= kVolta && !LacksTensorCores(device);
  return device;
}

absl::StatusOr<DeviceInfo> OpenDevice(int gpu) {
  ASSIGN_OR_RETURN(DeviceInfo device, DescribeDevice(gpu));
  RETURN_IF_ERROR(SelectGpu(gpu));
  ASSIGN_OR_RETURN(device.kernel_capability, KernelCapability());
  return device;
}

absl::Status RequireMma(const DeviceInfo& device) {
  if (device.capability < kTuring)
    return absl::FailedPreconditionError(device.name + " is older than the kernels");
  if (device.kernel_capability < kTuring)
    return absl::FailedPreconditionError("this Salvo was built for older cards than " +
                                         device.name);
  return absl::OkStatus();
}

}  // namespace salvo::cuda
