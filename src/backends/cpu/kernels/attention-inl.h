// Attention, one head of one board at a time, in fp32.
#include <cfloat>

#include "backends/cpu/kernels/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace salvo::cpu::HWY_NAMESPACE {

// A blocked tensor of one board's squares has this many numbers in each block.
inline constexpr size_t kBoardBlock = kSquares * kBlock;
inline constexpr size_t kSquareBlocks = kSquares / kBlock;

// Keys become the weights of a layer whose outputs are the squares.
inline void KeysToPanels(const float* keys, size_t stride, size_t blocks, float* panels) {
  for (size_t first = 0; first < kSquares; first += kBlock) {
    for (size_t block = 0; block < blocks; ++block, panels += kBlock * kBlock) {
      const float* const from = keys + block * stride + first * kBlock;
      for (size_t channel = 0; channel < kBlock; ++channel) {
#pragma GCC unroll 32
        for (size_t lane = 0; lane < kBlock; ++lane) {
          panels[channel * kBlock + lane] = from[lane * kBlock + channel];
        }
      }
    }
  }
}

// One square's logits, in place. `bias` may be null.
HWY_INLINE void Softmax(float* logits, const float* bias, size_t bias_stride) {
  constexpr size_t kVectors = kSquares / kLanes;
  Vec x[kVectors];
  Vec top = Splat(-FLT_MAX);
#pragma GCC unroll 8
  for (size_t i = 0; i < kVectors; ++i) {
    x[i] = Load(logits + i / 2 * kBoardBlock + i % 2 * kLanes);
    if (bias) x[i] += Load(bias + i / 2 * bias_stride + i % 2 * kLanes);
    top = hn::Max(top, x[i]);
  }
  top = hn::MaxOfLanes(kFloats, top);
  Vec sum = Splat(0);
#pragma GCC unroll 8
  for (Vec& logit : x) {
    logit = ForEachLane(logit - top, [](float lane) { return graph::Exp(lane); });
    sum += logit;
  }
  const Vec share = Splat(1 / SumOf(sum));
#pragma GCC unroll 8
  for (size_t i = 0; i < kVectors; ++i) {
    Store(x[i] * share, logits + i / 2 * kBoardBlock + i % 2 * kLanes);
  }
}

HWY_FLATTEN inline void AttendWithHead(const AttentionOperands& io, size_t board, size_t head,
                                       float* scratch) {
  const size_t at = head * io.head_blocks * io.stride + board * kBoardBlock;
  const size_t part = io.heads * io.head_blocks * io.stride;
  const float* const queries = io.projections + at;
  float* const logits = scratch;
  float* const panels = scratch + size_t{kSquares} * kSquares;
  KeysToPanels(queries + part, io.stride, io.head_blocks, panels);
  io.fp32->multiply(
      {{queries, io.stride, kSquares, io.head_blocks}, panels, kSquareBlocks, logits, kBoardBlock});

  const float* bias = io.bias ? io.bias + (board * io.heads + head) * kBlock : nullptr;
  for (size_t square = 0; square < kSquares; ++square) {
    Softmax(logits + square * kBlock, bias, io.bias_stride);
    if (bias) bias += kSquareBlocks * io.bias_stride;
  }
  // A block of a board's values is a panel as it stands.
  for (size_t offset = 0; offset < io.head_blocks * io.stride; offset += io.stride) {
    io.fp32->multiply({{logits, kBoardBlock, kSquares, kSquareBlocks},
                       queries + 2 * part + offset,
                       1,
                       io.output + at + offset,
                       0});
  }
}

inline void Attend(const AttentionOperands& io, const Threads& threads) {
  threads.ParallelFor(io.boards * io.heads, [&](size_t first, size_t end, float* scratch) HWY_ATTR {
    for (size_t i = first; i < end; ++i) AttendWithHead(io, i / io.heads, i % io.heads, scratch);
  });
}

}  // namespace salvo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
