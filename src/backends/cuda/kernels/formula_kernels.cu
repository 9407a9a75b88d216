// The kernels of formula_kernels.h.
#include <cuda_bf16.h>

#include "backends/cuda/kernels/formula_kernels.h"
#include "backends/cuda/kernels/numbers.cuh"

namespace salvo::cuda {
namespace {

constexpr int kColumnWarps = kColumnThreads / kWarp;

using graph::NumberFormat;

// One row of a tensor, in any format.
struct Line {
  __device__ float operator[](int channel) const {
    const size_t at = start + channel;
    if (format == NumberFormat::kFp32) return static_cast<float*>(data)[at];
    if (format == NumberFormat::kBf16)
      return __bfloat162float(static_cast<__nv_bfloat16*>(data)[at]);
    return ToFloat(static_cast<__half*>(data)[at]);
  }

  __device__ void Set(int channel, float x) const {
    const size_t at = start + channel;
    if (format == NumberFormat::kFp32) static_cast<float*>(data)[at] = x;
    if (format == NumberFormat::kBf16) static_cast<__nv_bfloat16*>(data)[at] = __float2bfloat16(x);
    if (format == NumberFormat::kFp16) static_cast<__half*>(data)[at] = __float2half(x);
    if (format == NumberFormat::kSaturatingFp16) static_cast<uint16_t*>(data)[at] = HalfPair(x, 0);
  }

  void* data;
  size_t start;
  NumberFormat format;
};

// graph::HostRow for a warp, whose lanes take every 32nd channel.
struct WarpRow {
  __device__ Line Input(int input) const {
    return Input(input, shape(input).rows == 1 ? 0 : index);
  }
  __device__ Line Input(int input, int row) const {
    const graph::Operand& operand = operands.inputs[input];
    return {operand.data, operand.StartOf(position, row), operand.format};
  }
  __device__ graph::Shape shape(int input) const { return operands.inputs[input].shape; }
  __device__ bool Has(int input) const { return operands.inputs[input].data != nullptr; }

  __device__ void Each(const auto& visit) const {
    for (int c = lane; c < width; c += kWarp) visit(c);
  }
  __device__ void Set(const auto& value) const {
    const Line result{operands.result.data, start, operands.result.format};
    const int padded = operands.result.row_stride;
    for (int c = lane; c < padded; c += kWarp) result.Set(c, c < width ? value(c) : 0);
  }
  __device__ float Sum(const auto& term) const {
    float sum = 0;
    Each([&](int c) { sum += term(c); });
    return WarpSum(sum);
  }
  __device__ float Max(const auto& term) const {
    float top = -INFINITY;
    Each([&](int c) { top = fmaxf(top, term(c)); });
    for (int distance = kWarp / 2; distance > 0; distance /= 2) {
      top = fmaxf(top, __shfl_xor_sync(~0U, top, distance));
    }
    return top;
  }
  __device__ void Once(const auto& act) const {
    if (lane == 0) act();
  }

  const graph::Operands& operands;
  int position;
  int index;
  int lane;
  int width = operands.result.shape.channels;
  size_t start = operands.result.StartOf(position, index);
};

template <typename Formula>
__device__ __forceinline__ void RowKernel(const RowArguments<Formula>& arguments) {
  const int rows = arguments.operands.result.shape.rows;
  const int row = blockIdx.x * kRowsPerBlock + threadIdx.x / kWarp;
  const int lane = threadIdx.x % kWarp;
  if (row >= arguments.operands.positions * rows) return;
  arguments.formula(WarpRow{arguments.operands, row / rows, row % rows, lane});
}

// A block takes 32 channels of one group. The order of the additions is fixed.
__device__ __forceinline__ void ColumnKernel(const graph::instruction::SumColumns& task) {
  auto* const parts = reinterpret_cast<float2*>(SharedMemory());
  const int slabs = (task.channels + kWarp - 1) / kWarp;
  const size_t group = blockIdx.x / slabs;
  const int channel = blockIdx.x % slabs * kWarp + threadIdx.x % kWarp;
  float2 total{0, 0};
  for (int row = threadIdx.x / kWarp; channel < task.channels && row < task.rows;
       row += kColumnWarps) {
    const size_t at = (group * task.rows + row) * task.channels + channel;
    const float x = Line{const_cast<float*>(task.x), at, task.x_format}[0];
    total.x += x;
    if (task.y) total.y += x * Line{const_cast<float*>(task.y), at, task.y_format}[0];
  }
  parts[threadIdx.x] = total;
  __syncthreads();
  if (threadIdx.x >= kWarp || channel >= task.channels) return;
  for (int warp = 1; warp < kColumnWarps; ++warp) {
    total.x += parts[warp * kWarp + threadIdx.x].x;
    total.y += parts[warp * kWarp + threadIdx.x].y;
  }
  const size_t at = group * task.channels + channel;
  task.sums[at] = total.x + (task.accumulates ? task.sums[at] : 0);
  if (task.y) task.products[at] = total.y + (task.accumulates ? task.products[at] : 0);
}

}  // namespace

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define SALVO_ROW_KERNEL(space, Formula)                                         \
  SALVO_KERNEL(Row##Formula, kRowsPerBlock* kWarp, RowArguments<space::Formula>, \
               RowKernel<space::Formula>)
SALVO_FORMULAS(SALVO_ROW_KERNEL)
SALVO_KERNEL(Columns, kColumnThreads, graph::instruction::SumColumns, ColumnKernel)

}  // namespace salvo::cuda
