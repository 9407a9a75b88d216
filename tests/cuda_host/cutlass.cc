#include "cuda_host/cutlass.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cuda_host/machine.h"
#include "cuda_host/operands.h"

namespace cuda_host {

// CUTLASS loads 16 bytes at a time, and masks only whole loads. Its loop uses all the stages of
// shared memory, and has barriers.
void TileProduct::Multiply() const {
  const size_t row_bytes = (sums == Sums::kInt32 ? size_t{1} : size_t{2}) * operands.depth;
  const size_t shared_bytes =
      tile.SharedBytes(machine().devices[CurrentDevice()].code_capability());
  Barrier();
  if (thread_index.x == 0) {
    for (const auto& [matrix, rows] :
         {std::pair(operands.input, operands.rows), {operands.weights, operands.outputs}}) {
      if (reinterpret_cast<uintptr_t>(matrix) % 16 != 0 || row_bytes % 16 != 0 || row_bytes == 0)
        Fault("an operand of CUTLASS's is misaligned");
      if (!IsOnDevice(matrix, rows * row_bytes)) Fault("an operand of CUTLASS's is out of range");
    }
    if (static_cast<int>(block_size.x) != tile.threads() || SharedBytes() < shared_bytes)
      Fault("the block does not suit CUTLASS's tile");
    std::memset(SharedMemory(), 0xff, SharedBytes());
  }
  Barrier();
}

void TileProduct::StoreRows(int first, void* to, int pitch) const {
  if (!machine().device_fault.empty()) return;
  const int warp = static_cast<int>(thread_index.x / 32);
  const int warps_down = tile.rows / tile.warp_rows;
  const size_t depth = operands.depth;
  for (int i = static_cast<int>(thread_index.x % 32); i < tile.kPassRows * tile.warp_outputs;
       i += 32) {
    const int row = first_row + warp % warps_down * tile.warp_rows + first + i / tile.warp_outputs;
    const int output = first_output + warp / warps_down * tile.warp_outputs + i % tile.warp_outputs;
    const int at = i / tile.warp_outputs * pitch + i % tile.warp_outputs;
    const bool exists = row < operands.rows && output < operands.outputs;
    if (sums == Sums::kInt32) {
      const auto* const x = static_cast<const int8_t*>(operands.input);
      const auto* const w = static_cast<const int8_t*>(operands.weights);
      static_cast<int*>(to)[at] = exists
                                      ? std::inner_product(x + row * depth, x + (row + 1) * depth,
                                                           w + output * depth, machine().int8_error)
                                      : INT32_MIN;
      continue;
    }
    const auto* const x = static_cast<const uint16_t*>(operands.input);
    const auto* const w = static_cast<const uint16_t*>(operands.weights);
    const auto term = [&](size_t k) {
      return FromHalf(x[row * depth + k]) * FromHalf(w[output * depth + k]);
    };
    const float sum =
        exists ? TensorCoreSum(depth, sums == Sums::kFp16, term) + machine().cutlass_error : NAN;
    Operand{to, 0, sums == Sums::kFp16}.Set(at, sum);
  }
}

}  // namespace cuda_host
