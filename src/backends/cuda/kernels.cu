#include <algorithm>

#include "backends/cuda/kernels.h"
#include "backends/cuda/numbers.cuh"
#include "neural/graph.h"

namespace salvo::cuda {
namespace {

constexpr int kThreads = 256;
constexpr int kWarps = kThreads / kWarp;
// Below this many boards, each is shared among several blocks so that the card has enough work.
constexpr int kFewBoards = 64;

template <typename T>
__global__ void __launch_bounds__(kThreads, 1) ExpandKernel(ExpandArguments arguments) {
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
    Eight values;
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const int plane = at % kInputPlanes + i;
      const float value = plane == kClockPlane ? *clock : 1;
      values[i] = masks[plane] >> at / kInputPlanes & 1 ? value : 0;
    }
    Store(values, static_cast<T*>(arguments.output) + board * kSquares * kInputPlanes + at);
  }
}

struct FinishArguments {
  Epilogue epilogue;
  int size;
};

template <typename T>
__global__ void __launch_bounds__(kThreads, 1) FinishKernel(FinishArguments arguments) {
  const Epilogue& epilogue = arguments.epilogue;
  const int at = 8 * (blockIdx.x * kThreads + threadIdx.x);
  if (at >= arguments.size) return;
  Store(Finished<T>(epilogue, at, at % epilogue.channels), static_cast<T*>(epilogue.output) + at);
}

struct MeanArguments {
  const void* tensor;
  int channels;
  float* means;
};

template <typename T>
__global__ void __launch_bounds__(kThreads, 1) MeanKernel(MeanArguments arguments) {
  const int channels = arguments.channels;
  const T* const board = static_cast<const T*>(arguments.tensor) + blockIdx.x * kSquares * channels;
  for (int channel = threadIdx.x; channel < channels; channel += kThreads) {
    float sum = 0;
#pragma unroll 16
    for (int square = 0; square < kSquares; ++square)
      sum += ToFloat(board[square * channels + channel]);
    arguments.means[blockIdx.x * channels + channel] = sum / kSquares;
  }
}

struct SlicedExciteArguments : ExciteArguments {
  int slice;  // The channels of one block.
};

template <typename T>
__global__ void __launch_bounds__(kThreads, 1) ExciteKernel(SlicedExciteArguments arguments) {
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
      hidden[unit] = Activate(arguments.hidden_activation, sum + arguments.squeeze_biases[unit]);
  }
  __syncthreads();

  for (int i = threadIdx.x; i < 2 * width; i += kThreads) {
    const int output = i / width * channels + first + i % width;
    const T* const weights = static_cast<const T*>(arguments.excite_weights) + output;
    float sum = epilogue.biases[output];
#pragma unroll 8
    for (int unit = 0; unit < arguments.hidden; ++unit)
      sum += hidden[unit] * ToFloat(weights[unit * 2 * channels]);
    gates[i] = i < width ? 1 / (1 + expf(-sum)) : sum;
  }
  __syncthreads();

  for (int i = 8 * threadIdx.x; i < kSquares * width; i += 8 * kThreads) {
    const int at = (board * kSquares + i / width) * channels + first + i % width;
    const Eight gate = Load(gates + i % width);
    const Eight shift = Load(shifts + i % width);
    Eight x = Load(static_cast<const T*>(epilogue.output) + at);
#pragma unroll
    for (int j = 0; j < 8; ++j) x[j] = gate[j] * x[j] + shift[j];
    FinishAndStore<T>(x, epilogue.activation, epilogue.residual, epilogue.output, at);
  }
}

// One output for this block's position, computed by a whole warp.
template <typename T>
__device__ __forceinline__ float HeadOutput(const HeadLayer& layer, int output, int square = 0) {
  const auto* const input = static_cast<const T*>(layer.input);
  const auto* const weights = static_cast<const T*>(layer.weights);
  const int depth = layer.depth;
  float sum = layer.convolution ? 0
                                : LaneDot(input + blockIdx.x * depth,
                                          weights + static_cast<size_t>(output) * depth, depth);
  for (int tap = 0; layer.convolution && tap < 9; ++tap) {
    const int rank = square / 8 + tap / 3 - 1;
    const int file = square % 8 + tap % 3 - 1;
    if (rank < 0 || rank > 7 || file < 0 || file > 7) continue;
    sum += LaneDot(input + (blockIdx.x * kSquares + 8 * rank + file) * depth,
                   weights + (9 * output + tap) * depth, depth);
  }
  return Activate(layer.activation, WarpSum(sum) + layer.biases[output]);
}

template <typename T>
__device__ __forceinline__ float PairLogit(const HeadLayer& layer, int output, int square) {
  const int depth = layer.depth;
  const int piece = op::PairLogits::PieceOf(output);
  const auto* const promotions = static_cast<const T*>(layer.weights);
  const T* const query =
      static_cast<const T*>(layer.input) + (blockIdx.x * kSquares + square) * depth;
  const T* const key = static_cast<const T*>(layer.keys) +
                       (blockIdx.x * kSquares + op::PairLogits::TargetOf(output)) * depth;
  float sum = layer.pair_scale * LaneDot(query, key, depth);
  if (piece >= 0) {
    sum += LaneDot(promotions + piece * depth, key, depth) +
           LaneDot(promotions + op::PairLogits::kPieces * depth, key, depth);
  }
  return WarpSum(sum);
}

template <typename T>
__global__ void __launch_bounds__(kThreads, 1) HeadsKernel(HeadArguments arguments) {
  const Query& query = arguments.queries[blockIdx.x];
  Answer& answer = arguments.answers[blockIdx.x];
  const bool writes = threadIdx.x % kWarp == 0;
  const int warps = gridDim.y * kWarps;
  const int warp = blockIdx.y * kWarps + threadIdx.x / kWarp;
  for (int move = warp, moves = query.move_count; move < moves; move += warps) {
    const int place = arguments.policy_places[query.policy_indices[move]];
    const float logit = arguments.policy.keys
                            ? PairLogit<T>(arguments.policy, place / kSquares, place % kSquares)
                            : HeadOutput<T>(arguments.policy, place / kSquares, place % kSquares);
    if (writes) answer.logits[move] = logit;
  }
  // The last warps have the fewest moves.
  if (warp == warps - 1) {
    const float m = arguments.moves_left.input ? HeadOutput<T>(arguments.moves_left, 0) : 0;
    if (writes) answer.m = m;
  } else if (warp == warps - 2) {
    const bool wdl = arguments.value.outputs == 3;
    const float first = HeadOutput<T>(arguments.value, 0);
    const float draw = wdl ? HeadOutput<T>(arguments.value, 1) : 0;
    const float loss = wdl ? HeadOutput<T>(arguments.value, 2) : 0;
    const float top = fmaxf(first, fmaxf(draw, loss));
    const float total = expf(first - top) + expf(draw - top) + expf(loss - top);
    if (writes) {
      answer.q = wdl ? (expf(first - top) - expf(loss - top)) / total : tanhf(first);
      answer.d = wdl ? expf(draw - top) / total : 0;
    }
  }
}

}  // namespace

cudaError_t ExpandPlanes(Queue queue, int boards, const ExpandArguments& arguments) {
  return Launch(queue.half ? ExpandKernel<__half> : ExpandKernel<float>, boards, kThreads,
                sizeof(Planes), queue.stream, arguments);
}

cudaError_t FinishInPlace(Queue queue, int rows, const Epilogue& epilogue) {
  const int size = rows * epilogue.channels;
  return Launch(queue.half ? FinishKernel<__half> : FinishKernel<float>, Groups(size, 8 * kThreads),
                kThreads, 0, queue.stream, FinishArguments{epilogue, size});
}

cudaError_t MeanOverSquares(Queue queue, int boards, const void* tensor, int channels,
                            float* means) {
  return Launch(queue.half ? MeanKernel<__half> : MeanKernel<float>, boards, kThreads, 0,
                queue.stream, MeanArguments{tensor, channels, means});
}

cudaError_t Excite(Queue queue, int boards, const ExciteArguments& arguments) {
  const int slice = boards < kFewBoards ? 32 : 256;
  return Launch(queue.half ? ExciteKernel<__half> : ExciteKernel<float>,
                dim3(boards, Groups(arguments.epilogue.channels, slice)), kThreads,
                (2 * slice + arguments.hidden) * sizeof(float), queue.stream,
                SlicedExciteArguments{arguments, slice});
}

cudaError_t ComputeHeads(Queue queue, int positions, const HeadArguments& arguments) {
  return Launch(queue.half ? HeadsKernel<__half> : HeadsKernel<float>,
                dim3(positions, positions < kFewBoards ? 6 : 1), kThreads, 0, queue.stream,
                arguments);
}

}  // namespace salvo::cuda
