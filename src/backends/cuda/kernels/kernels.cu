// The kernels of kernels.h. T is the type of the tensors.
#include <algorithm>

#include "backends/cuda/kernels/kernels.h"
#include "backends/cuda/kernels/numbers.cuh"

namespace salvo::cuda {
namespace {

constexpr int kWarps = kThreads / kWarp;

template <typename T>
__device__ __forceinline__ void ExpandKernel(const ExpandArguments& arguments) {
  // The queries may be across the bus, so each word is read once.
  auto* const masks = reinterpret_cast<uint64_t*>(SharedMemory());
  auto* const clock = reinterpret_cast<float*>(masks + kInputPlanes);
  const int board = blockIdx.x;
  const bool real = board < arguments.positions;
  const int thread = threadIdx.x;
  if (thread < kInputPlanes)
    masks[thread] = real ? arguments.queries[board].planes.masks[thread] : 0;
  if (thread == kInputPlanes) *clock = real ? arguments.queries[board].planes.clock : 0;
  __syncthreads();

  for (int at = 8 * thread; at < kSquares * kInputPlanes; at += 8 * kThreads) {
    const int square = at / kInputPlanes;
    Float8 values;
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const int plane = at % kInputPlanes + i;
      const float value = plane == kClockPlane ? *clock : 1;
      values[i] = (masks[plane] >> square & 1) ? value : 0;
    }
    Store(values, static_cast<T*>(arguments.output) + board * kSquares * kInputPlanes + at);
  }
}

template <typename T>
__device__ __forceinline__ void FinishKernel(const FinishArguments& arguments) {
  const Epilogue& epilogue = arguments.epilogue;
  const int at = 8 * (blockIdx.x * kThreads + threadIdx.x);
  if (at >= arguments.size) return;
  Float8 x = LoadSums(static_cast<const T*>(epilogue.output) + at);
  x += Load(epilogue.biases + at % epilogue.channels);
  StoreAndCopy(Finished<T>(x, epilogue, at), static_cast<T*>(epilogue.output), at, arguments.copy,
               at % epilogue.channels);
}

template <typename T>
__device__ __forceinline__ void MeanKernel(const MeanArguments& arguments) {
  const int channels = arguments.channels;
  const T* const board = static_cast<const T*>(arguments.tensor) + blockIdx.x * kSquares * channels;
  for (int channel = 2 * threadIdx.x; channel < channels; channel += 2 * kThreads) {
    float2 sums{0, 0};
#pragma unroll 16
    for (int square = 0; square < kSquares; ++square) {
      const float2 x = LoadPair(board + square * channels + channel);
      sums = {sums.x + x.x, sums.y + x.y};
    }
    *reinterpret_cast<float2*>(arguments.means + blockIdx.x * channels + channel) = {
        sums.x / kSquares, sums.y / kSquares};
  }
}

template <typename T>
__device__ __forceinline__ void ExciteKernel(const ExciteArguments& arguments) {
  const Epilogue& epilogue = arguments.epilogue;
  const int channels = epilogue.channels;
  const int board = blockIdx.x;
  const int first = blockIdx.y * arguments.slice;
  const int width = std::min(arguments.slice, channels - first);
  auto* const gates = reinterpret_cast<float*>(SharedMemory());
  float* const shifts = gates + width;
  float* const hidden = shifts + width;

  for (int unit = threadIdx.x / kWarp; unit < arguments.hidden; unit += kWarps) {
    const T* const weights = static_cast<const T*>(arguments.squeeze_weights) + unit * channels;
    const float sum = WarpSum(LaneDot(arguments.means + board * channels, weights, channels));
    if (threadIdx.x % kWarp == 0)
      hidden[unit] =
          graph::Activated(arguments.hidden_activation, sum + arguments.squeeze_biases[unit]);
  }
  __syncthreads();

  for (int i = 2 * threadIdx.x; i < 2 * width; i += 2 * kThreads) {
    const int part = i / width;  // 0 for a gate, and 1 for a shift.
    const int channel = first + i % width;
    const T* const weights = static_cast<const T*>(arguments.excite_weights) +
                             part * arguments.hidden * channels + channel;
    float2 sums = LoadPair(arguments.excite_biases + part * channels + channel);
#pragma unroll 8
    for (int unit = 0; unit < arguments.hidden; ++unit) {
      const float2 pair = LoadPair(weights + unit * channels);
      sums = {sums.x + hidden[unit] * pair.x, sums.y + hidden[unit] * pair.y};
    }
    gates[i] = part == 0 ? graph::Sigmoid(sums.x) : sums.x;
    gates[i + 1] = part == 0 ? graph::Sigmoid(sums.y) : sums.y;
  }
  __syncthreads();

  for (int i = 8 * threadIdx.x; i < kSquares * width; i += 8 * kThreads) {
    const int at = (board * kSquares + i / width) * channels + first + i % width;
    const Float8 gate = Load(gates + i % width);
    const Float8 shift = Load(shifts + i % width);
    Float8 x = Load(static_cast<const T*>(epilogue.output) + at);
#pragma unroll
    for (int j = 0; j < 8; ++j) x[j] = gate[j] * x[j] + shift[j];
    Store(Finished<T>(x, epilogue, at), static_cast<T*>(epilogue.output) + at);
  }
}

// One element for this block's position, computed by a whole warp.
template <typename T>
__device__ __forceinline__ float ElementOf(const OutputTensor& tensor, int row, int channel) {
  const int depth = tensor.depth;
  const T* const data = static_cast<const T*>(tensor.data) + blockIdx.x * tensor.shape.rows * depth;
  if (!tensor.weights) return ToFloat(data[row * depth + channel]);
  const int taps = tensor.convolves ? graph::kConvolutionTaps : 1;
  const T* const weights = static_cast<const T*>(tensor.weights) +
                           blockIdx.x * tensor.weights_stride + size_t{1} * channel * taps * depth;
  float sum = 0;
  for (int tap = 0; tap < taps; ++tap) {
    const int rank = row / 8 + tap / 3 - 1;
    const int file = row % 8 + tap % 3 - 1;
    if (tensor.convolves && (rank < 0 || rank > 7 || file < 0 || file > 7)) continue;
    const int source = tensor.convolves ? 8 * rank + file : row;
    sum += LaneDot(data + source * depth, weights + tap * depth, depth);
  }
  const float bias = tensor.biases ? tensor.biases[channel] : 0;
  return graph::Activated(tensor.activation, tensor.scale * WarpSum(sum) + bias);
}

// Each warp takes a move at a time.
template <typename T>
__device__ __forceinline__ void HeadsKernel(const HeadArguments& arguments) {
  const Query& query = arguments.queries[blockIdx.x];
  Answer& answer = arguments.answers[blockIdx.x];
  const bool writes = threadIdx.x % kWarp == 0;
  const int warps = gridDim.y * kWarps;
  const int warp = blockIdx.y * kWarps + threadIdx.x / kWarp;
  for (int move = warp, moves = query.move_count; move < moves; move += warps) {
    const int index = query.policy_indices[move];
    float logit = 0;
#pragma unroll
    for (const OutputTensor& term : arguments.policy) {
      const int place = term.data ? term.places[index] : graph::Lookup::kNone;
      if (place == graph::Lookup::kNone) continue;
      logit += ElementOf<T>(term, place / term.shape.channels, place % term.shape.channels);
    }
    if (writes) answer.logits[move] = logit;
  }
  // The last warps have the fewest moves.
  if (warp == warps - 1) {
    const float m = arguments.moves_left.data ? ElementOf<T>(arguments.moves_left, 0, 0) : 0;
    if (writes) answer.m = m;
  } else if (warp == warps - 2) {
    const int count = arguments.value.shape.channels;
    float value[3];
#pragma unroll
    for (int i = 0; i < 3; ++i) value[i] = i < count ? ElementOf<T>(arguments.value, 0, i) : 0;
    if (writes) answer.SetValue(value, count == 3);
  }
}

}  // namespace

SALVO_TYPED_KERNELS(Expand, kThreads, ExpandArguments, ExpandKernel)
SALVO_TYPED_KERNELS(Finish, kThreads, FinishArguments, FinishKernel)
SALVO_TYPED_KERNELS(Mean, kThreads, MeanArguments, MeanKernel)
SALVO_TYPED_KERNELS(Excite, kThreads, ExciteArguments, ExciteKernel)
SALVO_TYPED_KERNELS(Heads, kThreads, HeadArguments, HeadsKernel)

}  // namespace salvo::cuda
