#include "backends/cuda/kernels/numbers.cuh"
#include "backends/cuda/kernels/primitive_probe.h"

namespace salvo::cuda {
namespace {

__device__ __forceinline__ void ProbeKernel(Probe* probe) {
  const int lane = threadIdx.x;
  CopyAsync(SharedMemory() + lane, probe->rows + lane);
  CommitCopies();
  CommitCopies();
  WaitForCopies<1>();
  __syncthreads();
  probe->copied[lane] = SharedMemory()[(lane + 1) % kWarp];

  uint32_t loaded[4];
  LoadMatrices(loaded, SharedMemory() + lane);
  uint32_t transposed[4];
  LoadTransposed(transposed, SharedMemory() + lane);
  float sums[4] = {1, 1, 1, 1};
  uint32_t half_sums[2] = {HalfPair(1, 1), HalfPair(1, 1)};
  Mma(sums, {loaded[0], loaded[1], loaded[2], loaded[3]}, loaded[2], loaded[3]);
  Mma(half_sums, {loaded[0], loaded[1], loaded[2], loaded[3]}, loaded[2], loaded[3]);
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    probe->loaded[lane][i] = loaded[i];
    probe->transposed[lane][i] = transposed[i];
    probe->sums[lane][i] = sums[i];
    probe->half_sums[lane][i / 2] = half_sums[i / 2];
  }
  const uint4 row = probe->rows[lane];
  probe->multiplied[lane] = MulAdd2(row.x, row.y, row.z);
  probe->total[lane] = WarpSum(static_cast<float>(lane));
}

}  // namespace

SALVO_KERNEL(ProbePrimitives, kWarp, Probe*, ProbeKernel)

}  // namespace salvo::cuda
