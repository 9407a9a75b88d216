#pragma once

#include <vector_types.h>

#include <cstddef>
#include <cstdint>
#include <functional>

// Runs a kernel's threads as fibers. Each warp runs alone up to its next barrier, in an order that
// changes from block to block, and a copy's destination is NaN until it is waited for. So a missing
// barrier or wait gives wrong results rather than lucky ones.
namespace cuda_host {

void RunGrid(dim3 grid, int threads, size_t shared_bytes, const std::function<void()>& thread);

// The rest is for the running thread, and means what it does in backends/cuda/primitives.cuh.
extern uint3 thread_index;
extern uint3 block_index;
extern dim3 block_size;
extern dim3 grid_size;

uint4* SharedMemory();
size_t SharedBytes();
void Barrier();
float ShuffleXor(unsigned lanes, float value, int distance);
void CopyAsync(uint4* to, const uint4* from);
void CommitCopies();
void WaitForCopies(int pending);
void LoadMatrices(uint32_t (&to)[4], const uint4* row);
void LoadTransposed(uint32_t (&to)[4], const uint4* row);
void Mma(float (&sums)[4], uint4 a, uint32_t b0, uint32_t b1);
void Mma(uint32_t (&sums)[2], uint4 a, uint32_t b0, uint32_t b1);
uint32_t MulAdd2(uint32_t a, uint32_t b, uint32_t c);

}  // namespace cuda_host
