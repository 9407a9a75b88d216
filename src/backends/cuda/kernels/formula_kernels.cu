// The kernels of formula_kernels.h.
#include <cuda_bf16.h>

#include "backends/cuda/kernels/formula_kernels.h"
#include "backends/cuda/kernels/numbers.cuh"

namespace salvo::cuda {
namespace {

constexpr int kRowsPerBlock = 4;
constexpr int kColumnWarps = 8;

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
    if (format == NumberFormat::kSaturatingFp16) static_cast<uint16_t*>(data)[at] = HalfBits(x);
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
struct RowArguments {
  Formula formula;
  graph::Operands operands;
};

template <typename Formula>
__global__ void __launch_bounds__(kRowsPerBlock* kWarp, 1)
    RowKernel(RowArguments<Formula> arguments) {
  const int rows = arguments.operands.result.shape.rows;
  const int row = blockIdx.x * kRowsPerBlock + threadIdx.x / kWarp;
  const int lane = threadIdx.x % kWarp;
  if (row >= arguments.operands.positions * rows) return;
  arguments.formula(WarpRow{arguments.operands, row / rows, row % rows, lane});
}

// A block takes 32 channels of one group. The order of the additions is fixed.
__global__ void __launch_bounds__(kColumnWarps* kWarp, 1)
    ColumnKernel(graph::instruction::SumColumns task) {
  auto* const parts = reinterpret_cast<float2*>(SharedMemory());
  const int slabs = (task.channels + kWarp - 1) / kWarp;
  const size_t group = blockIdx.x / slabs;
  const int channel = blockIdx.x % slabs * kWarp + threadIdx.x % kWarp;
  float2 total{0, 0};
  for (int row = threadIdx.x / kWarp; channel < task.channels && row < task.rows;
       row += kColumnWarps) {
    const size_t at = (group * task.rows + row) * task.channels + channel;
    total.x += task.x[at];
    if (task.y) total.y += task.x[at] * task.y[at];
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

struct RowLauncher {
  template <typename Formula>
  cudaError_t operator()(const Formula& formula) const {
    const int blocks = Groups(operands.positions * operands.result.shape.rows, kRowsPerBlock);
    return Launch(RowKernel<Formula>, blocks, kRowsPerBlock * kWarp, 0, stream,
                  RowArguments<Formula>{formula, operands});
  }

  cudaStream_t stream;
  const graph::Operands& operands;
};

}  // namespace

cudaError_t RunRows(cudaStream_t stream, const graph::instruction::ForRows& task) {
  return std::visit(RowLauncher{stream, task.operands}, task.formula);
}

cudaError_t RunRows(cudaStream_t stream, const formula::ForExamples& task) {
  return std::visit(RowLauncher{stream, task.operands}, task.formula);
}

cudaError_t SumColumns(cudaStream_t stream, const graph::instruction::SumColumns& task) {
  return Launch(ColumnKernel, task.groups * Groups(task.channels, kWarp), kColumnWarps * kWarp,
                sizeof(float2) * kColumnWarps * kWarp, stream, task);
}

cudaError_t Convert(cudaStream_t stream, int count, const graph::Operand& from,
                    const graph::Operand& to, bool accumulates) {
  const graph::Operands operands{count, to, {from, to}};
  const RowLauncher launch{stream, operands};
  return accumulates ? launch(graph::op::Add{}) : launch(graph::op::Scale{1});
}

}  // namespace salvo::cuda
