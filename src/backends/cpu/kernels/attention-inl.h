// Attention, one head of one board at a time, in fp32.
#include <cfloat>

#include "backends/cpu/kernels/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace salvo::cpu::HWY_NAMESPACE {

// A blocked tensor of one board's squares has this many numbers in each block.
inline constexpr size_t kBoardBlock = kSquares * kBlock;
inline constexpr size_t kSquareBlocks = kSquares / kBlock;

#if HWY_TARGET == HWY_SCALAR
inline constexpr size_t kTileSide = 1;
HWY_INLINE void TransposeTile(const float* from, float* to) { *to = *from; }
#else
inline constexpr size_t kTileSide = 4;
// Within and between blocks of rows.
HWY_INLINE void TransposeTile(const float* from, float* to) {
  const hn::Full128<float> four;
  const auto row = [&](size_t i) HWY_ATTR { return hn::LoadU(four, from + i * kBlock); };
  const auto store_two = [&](auto even_rows, auto odd_rows, float* lines) HWY_ATTR {
    hn::StoreU(hn::InterleaveLower(four, even_rows, odd_rows), four, lines);
    hn::StoreU(hn::InterleaveUpper(four, even_rows, odd_rows), four, lines + kBlock);
  };
  const auto a = row(0), b = row(1), c = row(2), d = row(3);
  store_two(hn::InterleaveLower(four, a, c), hn::InterleaveLower(four, b, d), to);
  store_two(hn::InterleaveUpper(four, a, c), hn::InterleaveUpper(four, b, d), to + 2 * kBlock);
}
#endif

// Keys become the weights of a layer whose outputs are the squares.
inline void KeysToPanels(const float* keys, size_t stride, size_t blocks, float* panels) {
  for (size_t first = 0; first < kSquares; first += kBlock) {
    for (size_t block = 0; block < blocks; ++block, panels += kBlock * kBlock) {
      const float* const from = keys + block * stride + first * kBlock;
      for (size_t key = 0; key < kBlock; key += kTileSide) {
        for (size_t channel = 0; channel < kBlock; channel += kTileSide) {
          TransposeTile(from + key * kBlock + channel, panels + channel * kBlock + key);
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

// The operands of one head of one board. Heads are counted board by board.
struct Head {
  Head(const AttentionOperands& io, size_t index)
      : at(index % io.heads * io.head_blocks * io.stride + index / io.heads * kBoardBlock),
        queries(io.projections + at),
        bias(io.bias ? io.bias + index * kBlock : nullptr) {}

  // Asks for one square's share of them, which the hardware would not find in time.
  HWY_INLINE void Fetch(const AttentionOperands& io, size_t square) const {
    for (size_t lane = 0; lane < kBlock; lane += kCacheLine) {
      for (size_t block = 0; block < io.head_blocks; ++block) {
        const float* const query = queries + block * io.stride + square * kBlock + lane;
        for (size_t part = 0; part < 3; ++part) Prefetch(query + part * PartSize(io));
      }
      for (size_t block = 0; bias && block < kSquareBlocks; ++block) {
        Prefetch(BiasOf(io, square) + block * io.bias_stride + lane);
      }
    }
  }

  const float* BiasOf(const AttentionOperands& io, size_t square) const {
    return bias ? bias + square * kSquareBlocks * io.bias_stride : nullptr;
  }
  // From the queries to the keys, and from those to the values.
  static size_t PartSize(const AttentionOperands& io) {
    return io.heads * io.head_blocks * io.stride;
  }

  size_t at;
  const float* queries;
  const float* bias;
};

HWY_FLATTEN inline void AttendWithHead(const AttentionOperands& io, const Head& head,
                                       const Head& next, float* scratch) {
  const size_t part = Head::PartSize(io);
  const float* const queries = head.queries;
  float* const logits = scratch;
  float* const panels = scratch + size_t{kSquares} * kSquares;
  KeysToPanels(queries + part, io.stride, io.head_blocks, panels);
  io.fp32->multiply(
      {{queries, io.stride, kSquares, io.head_blocks}, panels, kSquareBlocks, logits, kBoardBlock});

  for (size_t square = 0; square < kSquares; ++square) {
    next.Fetch(io, square);
    Softmax(logits + square * kBlock, head.BiasOf(io, square), io.bias_stride);
  }
  // A block of a board's values is a panel as it stands.
  for (size_t offset = 0; offset < io.head_blocks * io.stride; offset += io.stride) {
    io.fp32->multiply({{logits, kBoardBlock, kSquares, kSquareBlocks},
                       queries + 2 * part + offset,
                       1,
                       io.output + head.at + offset,
                       0});
  }
}

inline void Attend(const AttentionOperands& io, const Threads& threads) {
  threads.ParallelFor(io.boards * io.heads, [&](size_t first, size_t end, float* scratch) HWY_ATTR {
    for (size_t i = first; i < end; ++i) {
      AttendWithHead(io, {io, i}, {io, std::min(i + 1, end - 1)}, scratch);
    }
  });
}

}  // namespace salvo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
