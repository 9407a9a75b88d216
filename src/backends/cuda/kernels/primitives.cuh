// Everything that kernels need beyond plain CUDA C++. The tests put stand-ins in its place to run
// them on the host, so it is the one part that only `salvo selftest` on a GPU can check.
#pragma once

#ifdef __CUDACC__

#include <cstdint>
#include <initializer_list>

// Defines a kernel, which the host launches by that name with up to that many threads a block. It
// passes its one argument to the function that comes last.
#define SALVO_KERNEL(name, threads, Arguments, ...)                                    \
  extern "C" __global__ void __launch_bounds__(threads, 1) name(Arguments arguments) { \
    __VA_ARGS__(arguments);                                                            \
  }

namespace salvo::cuda {

__device__ __forceinline__ uint4* SharedMemory() {
  extern __shared__ uint4 memory[];
  return memory;
}

__device__ __forceinline__ uint32_t SharedAddress(const void* pointer) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

// Starts a copy to shared memory. It joins the group that the next CommitCopies closes.
__device__ __forceinline__ void CopyAsync(uint4* to, const uint4* from) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(SharedAddress(to)),
               "l"(__cvta_generic_to_global(from))
               : "memory");
#else
  *to = *from;
#endif
}

__device__ __forceinline__ void CommitCopies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits for all but this thread's newest kPending groups.
template <int kPending>
__device__ __forceinline__ void WaitForCopies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
#endif
}

// Below, g is lane / 4 and t is lane % 4, and a register holds two halves. Cards before Turing have
// none of this, and tensor-core refuses them.

// Lane 8j + r names row r of matrix j. Register j gets its row g, columns 2t and 2t + 1.
__device__ __forceinline__ void LoadMatrices(uint32_t (&to)[4], const uint4* row) {
#if __CUDA_ARCH__ >= 750
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
               : "r"(SharedAddress(row))
               : "memory");
#endif
}

// The same, but register j gets its column g, rows 2t and 2t + 1.
__device__ __forceinline__ void LoadTransposed(uint32_t (&to)[4], const uint4* row) {
#if __CUDA_ARCH__ >= 750
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
               : "r"(SharedAddress(row))
               : "memory");
#endif
}

// sums[16][8] += a[16][16] * b[16][8], across a warp.
//   a: x, y, z, w are rows g, g + 8, g, g + 8, at columns 2t, 2t, 2t + 8, 2t + 8 and the next.
//   b: column g, at rows 2t and 2t + 8 and the next.
//   sums: row g, then row g + 8, at columns 2t and 2t + 1.
__device__ __forceinline__ void Mma(float (&sums)[4], uint4 a, uint32_t b0, uint32_t b1) {
#if __CUDA_ARCH__ >= 800
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1));
#elif __CUDA_ARCH__ >= 750
  for (const uint3 part : {uint3{a.x, a.y, b0}, uint3{a.z, a.w, b1}}) {
    asm volatile(
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
        "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(part.x), "r"(part.y), "r"(part.z));
  }
#endif
}

// The same with sums in fp16.
__device__ __forceinline__ void Mma(uint32_t (&sums)[2], uint4 a, uint32_t b0, uint32_t b1) {
#if __CUDA_ARCH__ >= 800
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 "
      "{%0, %1}, {%2, %3, %4, %5}, {%6, %7}, {%0, %1};"
      : "+r"(sums[0]), "+r"(sums[1])
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1));
#elif __CUDA_ARCH__ >= 750
  for (const uint3 part : {uint3{a.x, a.y, b0}, uint3{a.z, a.w, b1}}) {
    asm volatile(
        "mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %3}, {%4}, {%0, %1};"
        : "+r"(sums[0]), "+r"(sums[1])
        : "r"(part.x), "r"(part.y), "r"(part.z));
  }
#endif
}

// a * b + c, for two halves at once.
__device__ __forceinline__ uint32_t MulAdd2(uint32_t a, uint32_t b, uint32_t c) {
  uint32_t result = 0;
#if __CUDA_ARCH__ >= 750
  asm("fma.rn.f16x2 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c));
#endif
  return result;
}

}  // namespace salvo::cuda

#endif
