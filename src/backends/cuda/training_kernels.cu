#include <cuda_bf16.h>

#include "backends/cuda/numbers.cuh"
#include "backends/cuda/training_kernels.h"

namespace salvo::cuda {
namespace {

constexpr int kRowsPerBlock = 4;
constexpr int kColumnWarps = 8;

// The `Row` of neural/formulas.h: a warp, whose lanes take every 32nd channel.
struct WarpRow {
  template <typename Visit>
  __device__ void Each(const Visit& visit) const {
    for (int c = lane; c < width; c += kWarp) visit(c);
  }

  template <typename Term>
  __device__ float Sum(const Term& term) const {
    float sum = 0;
    for (int c = lane; c < width; c += kWarp) sum += term(c);
    return WarpSum(sum);
  }

  template <typename Term>
  __device__ float Max(const Term& term) const {
    float top = -INFINITY;
    for (int c = lane; c < width; c += kWarp) top = fmaxf(top, term(c));
    for (int distance = kWarp / 2; distance > 0; distance /= 2) {
      top = fmaxf(top, __shfl_xor_sync(~0U, top, distance));
    }
    return top;
  }

  template <typename Act>
  __device__ void Once(const Act& act) const {
    if (lane == 0) act();
  }
  __device__ WarpRow Shortened(int channels) const { return {index, channels, start, lane}; }

  int index;
  int width;
  size_t start;
  int lane;
};

template <typename Formula>
struct RowArguments {
  Formula formula;
  int rows;
  int width;
};

template <typename Formula>
__global__ void __launch_bounds__(kRowsPerBlock* kWarp, 1)
    RowKernel(RowArguments<Formula> arguments) {
  const int row = blockIdx.x * kRowsPerBlock + threadIdx.x / kWarp;
  if (row >= arguments.rows) return;
  arguments.formula(WarpRow{row, arguments.width, static_cast<size_t>(row) * arguments.width,
                            static_cast<int>(threadIdx.x % kWarp)});
}

// A block takes 32 channels of one group. The order of the additions is fixed.
__global__ void __launch_bounds__(kColumnWarps* kWarp, 1)
    ColumnKernel(instruction::SumColumns task) {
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

struct Conversion {
  static constexpr int kThreads = 256;
  static constexpr int kEach = 8;

  FloatLines floats;
  void* dense;
  size_t size;
  bool narrows;
  bool accumulates;
};

template <typename T>
__global__ void __launch_bounds__(Conversion::kThreads, 1) ConvertKernel(Conversion task) {
  const FloatLines& floats = task.floats;
  for (size_t i = 0; i < Conversion::kEach; ++i) {
    const size_t at =
        (blockIdx.x * size_t{Conversion::kEach} + i) * Conversion::kThreads + threadIdx.x;
    if (at >= task.size) return;
    const size_t line = at / floats.length;
    float& wide = floats.data[line / floats.lines * floats.next +
                              line % floats.lines * floats.line + at % floats.length];
    T& narrow = static_cast<T*>(task.dense)[at];
    if (task.narrows) {
      narrow = static_cast<T>(wide);
    } else {
      wide = static_cast<float>(narrow) + (task.accumulates ? wide : 0);
    }
  }
}

cudaError_t Convert(cudaStream_t stream, TrainingPrecision precision, const Conversion& task) {
  constexpr size_t kPerBlock = size_t{Conversion::kThreads} * Conversion::kEach;
  auto* kernel = ConvertKernel<float>;
  if (precision == TrainingPrecision::kFp16) kernel = ConvertKernel<__half>;
  if (precision == TrainingPrecision::kBf16) kernel = ConvertKernel<__nv_bfloat16>;
  return Launch(kernel, static_cast<unsigned>((task.size + kPerBlock - 1) / kPerBlock),
                Conversion::kThreads, 0, stream, task);
}

struct RowLauncher {
  template <typename Formula>
  cudaError_t operator()(const Formula& formula) const {
    return Launch(RowKernel<Formula>, Groups(rows, kRowsPerBlock), kRowsPerBlock * kWarp, 0, stream,
                  RowArguments<Formula>{formula, rows, width});
  }

  cudaStream_t stream;
  int rows;
  int width;
};

}  // namespace

cudaError_t RunRows(cudaStream_t stream, const instruction::ForRows& task) {
  return std::visit(RowLauncher{stream, task.rows, task.width}, task.formula);
}

cudaError_t SumColumns(cudaStream_t stream, const instruction::SumColumns& task) {
  return Launch(ColumnKernel, task.groups * Groups(task.channels, kWarp), kColumnWarps * kWarp,
                sizeof(float2) * kColumnWarps * kWarp, stream, task);
}

cudaError_t Narrow(cudaStream_t stream, TrainingPrecision precision, const FloatLines& from,
                   void* to) {
  return Convert(stream, precision, {from, to, from.size(), true, false});
}

cudaError_t Widen(cudaStream_t stream, TrainingPrecision precision, void* from,
                  const FloatLines& to, bool accumulates) {
  return Convert(stream, precision, {to, from, to.size(), false, accumulates});
}

}  // namespace salvo::cuda
