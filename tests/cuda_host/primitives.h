#pragma once

// Lets an ordinary compiler take kernels. It must come before them.
#include <vector_types.h>

#include "cuda_host/block.h"
#include "cuda_host/driver.h"

// NOLINTBEGIN(bugprone-macro-parentheses)
#define SALVO_KERNEL(name, threads, Arguments, ...)        \
  const bool kHas##name = cuda_host::AddKernel<Arguments>( \
      #name, threads, [](Arguments const& arguments) { __VA_ARGS__(arguments); });
// NOLINTEND(bugprone-macro-parentheses)
#define __syncthreads cuda_host::Barrier
#define __syncwarp() cuda_host::ShuffleXor(~0U, 0, 0)
#define __shfl_xor_sync cuda_host::ShuffleXor

namespace salvo::cuda {

inline const uint3& threadIdx = cuda_host::thread_index;
inline const uint3& blockIdx = cuda_host::block_index;
inline const dim3& blockDim = cuda_host::block_size;
inline const dim3& gridDim = cuda_host::grid_size;

using cuda_host::CommitCopies;
using cuda_host::CopyAsync;
using cuda_host::LoadMatrices;
using cuda_host::LoadTransposed;
using cuda_host::Mma;
using cuda_host::MulAdd2;
using cuda_host::SharedMemory;

template <int kPending>
void WaitForCopies() {
  cuda_host::WaitForCopies(kPending);
}

}  // namespace salvo::cuda
