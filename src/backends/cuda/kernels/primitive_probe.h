// A kernel that uses each of primitives.cuh's instructions once, for `salvo selftest`.
#pragma once

#include <vector_types.h>

#include <cstdint>

namespace salvo::cuda {

// One warp's use of each primitive. The results are by lane.
struct Probe {
  uint4 rows[32];  // Given: four 8x8 matrices of halves, a row each.

  uint4 copied[32];            // The next lane's row, by way of shared memory.
  uint32_t loaded[32][4];      // LoadMatrices of the rows.
  uint32_t transposed[32][4];  // LoadTransposed of them.
  float sums[32][4];           // 1 + a * b, where a is all four matrices and b the last two.
  uint32_t half_sums[32][2];   // The same in fp16.
  uint32_t multiplied[32];     // MulAdd2 of a row's first three words.
  float total[32];             // The sum of the lane numbers.
};

}  // namespace salvo::cuda
