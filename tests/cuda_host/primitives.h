#pragma once

// Lets an ordinary compiler take kernels. It must come before them.
#include <cuda_runtime_api.h>

#include "cuda_host/block.h"
#include "cuda_host/runtime.h"

#undef __launch_bounds__
#define __launch_bounds__(...)
#define __syncthreads cuda_host::Barrier
#define __shfl_xor_sync cuda_host::ShuffleXor

namespace salvo::cuda {

inline const uint3& threadIdx = cuda_host::thread_index;
inline const uint3& blockIdx = cuda_host::block_index;
inline const dim3& gridDim = cuda_host::grid_size;

using cuda_host::CommitCopies;
using cuda_host::CopyAsync;
using cuda_host::LoadMatrices;
using cuda_host::Mma;
using cuda_host::MulAdd2;
using cuda_host::SharedMemory;

template <int kPending>
void WaitForCopies() {
  cuda_host::WaitForCopies(kPending);
}

template <typename Arguments>
cudaError_t Launch(void (*kernel)(Arguments), dim3 grid, int threads, size_t shared_bytes,
                   cudaStream_t stream, Arguments arguments) {
  static_assert(std::is_trivially_copyable_v<Arguments>);
  return cuda_host::LaunchKernel(reinterpret_cast<const void*>(kernel), grid, threads, shared_bytes,
                                 stream, [=] { kernel(arguments); });
}

}  // namespace salvo::cuda
