// NVIDIA's driver as a table of functions. It is opened at run time, and Salvo links no CUDA
// runtime, so that the same code serves every system and starts without a driver.
#pragma once

#include <cuda.h>

#include "absl/status/status.h"

namespace salvo::cuda {

// cuda.h turns some of these names into those of later versions, such as cuMemAlloc_v2.
#define SALVO_DRIVER_FUNCTIONS(X) \
  X(cuGetErrorString)             \
  X(cuInit)                       \
  X(cuDriverGetVersion)           \
  X(cuDeviceGetCount)             \
  X(cuDeviceGet)                  \
  X(cuDeviceGetName)              \
  X(cuDeviceGetAttribute)         \
  X(cuDevicePrimaryCtxRetain)     \
  X(cuCtxGetCurrent)              \
  X(cuCtxSetCurrent)              \
  X(cuModuleLoadData)             \
  X(cuModuleGetFunction)          \
  X(cuFuncGetAttribute)           \
  X(cuFuncSetAttribute)           \
  X(cuLaunchKernel)               \
  X(cuMemAlloc)                   \
  X(cuMemFree)                    \
  X(cuMemHostAlloc)               \
  X(cuMemHostGetDevicePointer)    \
  X(cuMemFreeHost)                \
  X(cuMemcpyHtoD)                 \
  X(cuMemcpyDtoH)                 \
  X(cuMemcpyHtoDAsync)            \
  X(cuMemcpy2DAsync)              \
  X(cuStreamCreateWithPriority)   \
  X(cuStreamQuery)                \
  X(cuStreamSynchronize)          \
  X(cuStreamWaitEvent)            \
  X(cuStreamBeginCapture)         \
  X(cuStreamEndCapture)           \
  X(cuStreamDestroy)              \
  X(cuEventCreate)                \
  X(cuEventRecord)                \
  X(cuEventSynchronize)           \
  X(cuEventElapsedTime)           \
  X(cuEventDestroy)               \
  X(cuGraphInstantiateWithFlags)  \
  X(cuGraphUpload)                \
  X(cuGraphLaunch)                \
  X(cuGraphDestroy)               \
  X(cuGraphExecDestroy)

// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is declared.
#define SALVO_DECLARE_POINTER(name) decltype(&::name) name = nullptr;

struct Driver {
  SALVO_DRIVER_FUNCTIONS(SALVO_DECLARE_POINTER)
};

// Fails if there is no driver, or if it is older than the toolkit that built the kernels.
absl::Status LoadDriver();
// Once LoadDriver has succeeded.
const Driver& driver();

}  // namespace salvo::cuda
