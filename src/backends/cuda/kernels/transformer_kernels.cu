// The kernels of transformer_kernels.h. T is the type of the tensors.
#include "backends/cuda/kernels/numbers.cuh"
#include "backends/cuda/kernels/transformer_kernels.h"

namespace salvo::cuda {
namespace {

// A warp takes a row. It reads it three times, from the first-level cache, rather than keep any
// number of channels in registers: for the mean, for the variance, and to store the result.
template <typename T>
__device__ __forceinline__ void NormKernel(const NormArguments& arguments) {
  const Epilogue& epilogue = arguments.epilogue;
  const int row = (blockIdx.x * kRowThreads + threadIdx.x) / kWarp;
  if (row >= arguments.rows) return;
  const int first = 8 * static_cast<int>(threadIdx.x % kWarp);
  const int start = row * epilogue.channels;
  const int real = arguments.unpadded_channels;
  float mean = 0;
  float scale = 0;
#pragma unroll 1
  for (int pass = 0; pass < 3; ++pass) {
    float sum = 0;
    for (int channel = first; channel < epilogue.channels; channel += 8 * kWarp) {
      Float8 x = FinishedSums<T>(epilogue, start + channel, channel);
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        x[i] = channel + i < real ? x[i] - mean : 0;
        sum += pass == 0 ? x[i] : x[i] * x[i];
      }
      if (pass < 2) continue;
      const Float8 gammas = Load(arguments.gammas + channel);
#pragma unroll
      for (int i = 0; i < 8; ++i) x[i] *= scale * gammas[i];
      x += Load(arguments.betas + channel);
      Store(x, static_cast<T*>(epilogue.output) + start + channel);
    }
    if (pass == 0) mean = WarpSum(sum) / static_cast<float>(real);
    if (pass == 1) scale = 1 / sqrtf(WarpSum(sum) / static_cast<float>(real) + arguments.epsilon);
  }
}

// One block's part of an attention layer. The keys' biases would cancel in the softmax, and the
// values' pass through it unchanged.
template <typename T>
struct Head {
  __device__ explicit Head(const AttentionArguments& arguments)
      : size(arguments.head_size), width(arguments.heads * size), stride(3 * width) {
    const int board = blockIdx.x / arguments.heads;
    const int first = blockIdx.x % arguments.heads * size;
    queries = static_cast<const T*>(arguments.projections) + board * kSquares * stride + first;
    biases = arguments.biases + first;
    pair_biases = static_cast<const T*>(arguments.pair_biases);
    if (pair_biases) pair_biases += blockIdx.x * kSquares * kSquares;
    output = static_cast<T*>(arguments.output) + board * kSquares * width + first;
  }

  __device__ const T* Key(int square) const { return queries + square * stride + width; }
  __device__ const T* Value(int square) const { return queries + square * stride + 2 * width; }

  int size;
  int width;
  int stride;
  const T* queries;
  const float* biases;
  const T* pair_biases;
  T* output;
};

// A thread takes a square.
template <typename T>
__device__ __forceinline__ void AttentionKernel(const AttentionArguments& arguments) {
  const Head<T> head(arguments);
  const int square = threadIdx.x;
  float* const weights = reinterpret_cast<float*>(SharedMemory()) + square;
  for (int other = 0; other < kSquares; ++other) {
    weights[other * kSquares] =
        head.pair_biases ? ToFloat(head.pair_biases[square * kSquares + other]) : 0;
  }
  for (int at = 0; at < head.size; at += 8) {
    Float8 query = Load(head.queries + square * head.stride + at);
    query += Load(head.biases + at);
    for (int other = 0; other < kSquares; ++other) {
      const Float8 key = Load(head.Key(other) + at);
      float sum = weights[other * kSquares];
#pragma unroll
      for (int i = 0; i < 8; ++i) sum += query[i] * key[i];
      weights[other * kSquares] = sum;
    }
  }
  float top = weights[0];
  for (int other = 1; other < kSquares; ++other) top = fmaxf(top, weights[other * kSquares]);
  float total = 0;
  for (int other = 0; other < kSquares; ++other) {
    total += weights[other * kSquares] = expf(weights[other * kSquares] - top);
  }
  const float share = 1 / total;
  for (int at = 0; at < head.size; at += 8) {
    Float8 sum = Load(head.biases + 2 * head.width + at);
    for (int other = 0; other < kSquares; ++other) {
      const Float8 value = Load(head.Value(other) + at);
      const float weight = share * weights[other * kSquares];
#pragma unroll
      for (int i = 0; i < 8; ++i) sum[i] += weight * value[i];
    }
    Store(sum, head.output + square * head.width + at);
  }
}

__device__ __forceinline__ uint32_t PairAt(const __half* at) {
  return *reinterpret_cast<const uint32_t*>(at);
}

__device__ __forceinline__ uint32_t PairApart(const __half* at, int step) {
  const auto* const bits = reinterpret_cast<const uint16_t*>(at);
  return bits[0] | uint32_t{bits[step]} << 16;
}

// A warp takes 16 squares, and keeps their logits in registers: the sums of one Mma are laid out as
// the operand a of the next. The logits and the softmax are fp32.
__device__ __forceinline__ void MmaAttentionKernel(const AttentionArguments& arguments) {
  const Head<__half> head(arguments);
  const int group = threadIdx.x % kWarp / 4;
  const int pair = 2 * static_cast<int>(threadIdx.x % 4);
  const int square = threadIdx.x / kWarp * 16 + group;
  float logits[8][4];
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    const int place = (square + i % 2 * 8) * kSquares + i / 2 * 8 + pair;
    const uint32_t biases = head.pair_biases ? PairAt(head.pair_biases + place) : 0;
    logits[i / 2][i % 2 * 2] = HalfAt(biases, 0);
    logits[i / 2][i % 2 * 2 + 1] = HalfAt(biases, 1);
  }
  for (int at = pair; at < head.size; at += 16) {
    const auto query = [&](int row, int channel) {
      const uint32_t halves = PairAt(head.queries + row * head.stride + channel);
      return HalfPair(HalfAt(halves, 0) + head.biases[channel],
                      HalfAt(halves, 1) + head.biases[channel + 1]);
    };
    const uint4 queries{query(square, at), query(square + 8, at), query(square, at + 8),
                        query(square + 8, at + 8)};
#pragma unroll
    for (int tile = 0; tile < 8; ++tile) {
      const __half* const key = head.Key(8 * tile + group) + at;
      Mma(logits[tile], queries, PairAt(key), PairAt(key + 8));
    }
  }

  uint32_t weights[8][2];
  float shares[2];
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    float top = logits[0][2 * half];
#pragma unroll
    for (const auto& tile : logits) top = fmaxf(top, fmaxf(tile[2 * half], tile[2 * half + 1]));
    top = fmaxf(top, __shfl_xor_sync(~0U, top, 1));
    top = fmaxf(top, __shfl_xor_sync(~0U, top, 2));
    float total = 0;
#pragma unroll
    for (int tile = 0; tile < 8; ++tile) {
      const float first = expf(logits[tile][2 * half] - top);
      const float second = expf(logits[tile][2 * half + 1] - top);
      weights[tile][half] = HalfPair(first, second);
      total += first + second;
    }
    total += __shfl_xor_sync(~0U, total, 1);
    shares[half] = 1 / (total + __shfl_xor_sync(~0U, total, 2));
  }

  for (int at = 0; at < head.size; at += 8) {
    float sums[4] = {};
#pragma unroll
    for (int tile = 0; tile < 8; tile += 2) {
      const __half* const value = head.Value(8 * tile + pair) + at + group;
      Mma(sums, {weights[tile][0], weights[tile][1], weights[tile + 1][0], weights[tile + 1][1]},
          PairApart(value, head.stride), PairApart(value + 8 * head.stride, head.stride));
    }
    const float* const biases = head.biases + 2 * head.width + at + pair;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      *reinterpret_cast<uint32_t*>(head.output + (square + 8 * half) * head.width + at + pair) =
          HalfPair(sums[2 * half] * shares[half] + biases[0],
                   sums[2 * half + 1] * shares[half] + biases[1]);
    }
  }
}

}  // namespace

SALVO_TYPED_KERNELS(Norm, kRowThreads, NormArguments, NormKernel)
SALVO_TYPED_KERNELS(Attention, kSquares, AttentionArguments, AttentionKernel)
SALVO_KERNEL(MmaAttention, kRowThreads, AttentionArguments, MmaAttentionKernel)

}  // namespace salvo::cuda
