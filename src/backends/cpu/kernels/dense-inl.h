// Dense layers, their layer norm, and single elements of a layer's result.
#include <algorithm>
#include <cmath>

#include "backends/cpu/kernels/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace salvo::cpu::HWY_NAMESPACE {

// Output blocks `first` to `end`. Takes the rows in chunks that stay in the second-level cache.
inline void ApplyLinear(const PackedLinear& linear, Activation activation, const Operands& io,
                        size_t first, size_t end, float* scratch) {
  const Arithmetic& arithmetic = *linear.arithmetic;
  const size_t panel = arithmetic.panel_size(linear.in_blocks);
  constexpr size_t kDeepPanel = 512 * kBlock;  // Its input has rows twice as long as most.
  const size_t most = panel > kDeepPanel ? kChunkRows / 2 : kChunkRows;
  // Chunks of equal size, in whole groups of rows.
  const size_t chunk =
      hwy::RoundUpTo(hwy::DivCeil(io.rows, hwy::DivCeil(io.rows, most)), kGroupRows);
  for (size_t row = 0; row < io.rows; row += chunk) {
    const size_t rows = std::min(chunk, io.rows - row);
    const Rows input =
        arithmetic.encode_rows({io.input + row * kBlock, io.stride, rows, linear.in_blocks},
                               io.whole_boards, linear.smoothing, scratch);
    for (size_t block = first; block < end; ++block) {
      const size_t at = block * io.stride + row * kBlock;
      arithmetic.multiply({input, linear.weights + block * panel, 1, io.output + at, 0});
      Finish({.activation = activation,
              .shift = linear.biases + block * kBlock,
              .residual = io.residual ? io.residual + at : nullptr},
             io.output + at, rows, io.output + at);
    }
  }
}

// graph::op::LayerNorm, in place on some blocked rows, which overlap the waits for their sums. The
// padding is set so as to add nothing to a sum.
template <size_t kRows>
HWY_FLATTEN void NormaliseRows(const PackedNorm norm, size_t stride, float* rows) {
  const size_t blocks = (norm.channels + kBlock - 1) / kBlock;
  const auto channels = static_cast<float>(norm.channels);
  const auto set_padding = [&](size_t row, float value) {
    float* const last = rows + (blocks - 1) * stride + row * kBlock;
    std::fill(last + norm.channels - (blocks - 1) * kBlock, last + kBlock, value);
  };
  // Calls `body` with each row's index, its place in a block, and the block's first channel.
  const auto for_each_block = [&](const auto& body) HWY_ATTR {
    for (size_t block = 0; block < blocks; ++block) {
      Repeat<kRows>([&](auto i)
                        HWY_ATTR { body(i, rows + block * stride + i * kBlock, block * kBlock); });
    }
  };
  Vec means[kRows], scales[kRows], squares[kRows][2];
  Repeat<kRows>([&](auto i) HWY_ATTR {
    set_padding(i, 0);
    means[i] = squares[i][0] = squares[i][1] = Splat(0);
  });
  for_each_block([&](size_t i, const float* x, size_t /*channel*/) HWY_ATTR {
    for (size_t lane = 0; lane < kBlock; lane += kCacheLine) Prefetch(x + kRows * kBlock + lane);
    means[i] += Load(x) + Load(x + kLanes);
  });
  Repeat<kRows>([&](auto i) HWY_ATTR {
    const float mean = SumOf(means[i]) / channels;
    set_padding(i, mean);
    means[i] = Splat(mean);
  });
  for_each_block([&](size_t i, const float* x, size_t /*channel*/) HWY_ATTR {
    for (size_t half = 0; half < 2; ++half) {
      const Vec distance = Load(x + half * kLanes) - means[i];
      squares[i][half] = hn::MulAdd(distance, distance, squares[i][half]);
    }
  });
  Repeat<kRows>([&](auto i) HWY_ATTR {
    scales[i] =
        Splat(1 / std::sqrt(SumOf(squares[i][0] + squares[i][1]) / channels + norm.epsilon));
  });
  for_each_block([&](size_t i, float* x, size_t channel) HWY_ATTR {
    for (size_t lane = 0; lane < kBlock; lane += kLanes) {
      Store(hn::MulAdd((Load(x + lane) - means[i]) * scales[i], Load(norm.gammas + channel + lane),
                       Load(norm.betas + channel + lane)),
            x + lane);
    }
  });
}

inline void Dense(const PackedLayer& layer, const Operands& io, const Threads& threads) {
  threads.ParallelFor(layer.linear.out_blocks,
                      [&](size_t first, size_t end, float* scratch) HWY_ATTR {
                        ApplyLinear(layer.linear, layer.activation, io, first, end, scratch);
                      });
  if (!layer.norm.gammas) return;
  threads.ParallelFor(io.rows, [&](size_t first, size_t end, float* /*scratch*/) HWY_ATTR {
    constexpr size_t kAtOnce = 4;
    size_t row = first;
    for (; row + kAtOnce <= end; row += kAtOnce) {
      NormaliseRows<kAtOnce>(layer.norm, io.stride, io.output + row * kBlock);
    }
    for (; row < end; ++row) NormaliseRows<1>(layer.norm, io.stride, io.output + row * kBlock);
  });
}

inline float Dot(const float* a, size_t a_stride, const float* b, size_t b_stride, size_t blocks) {
  Vec low = Splat(0);
  Vec high = Splat(0);
  for (size_t block = 0; block < blocks; ++block, a += a_stride, b += b_stride) {
    low = hn::MulAdd(Load(a), Load(b), low);
    high = hn::MulAdd(Load(a + kLanes), Load(b + kLanes), high);
  }
  return SumOf(low + high);
}

inline float ConvolveAt(const PackedLinear& linear, const float* board, size_t stride, int square,
                        int channel) {
  const size_t per_tap = linear.in_blocks * kBlock;
  const float* weights = linear.weights + per_tap * kTaps * channel;
  Vec low = Splat(0);
  Vec high = Splat(0);
  for (int rank = square / 8 - 1; rank <= square / 8 + 1; ++rank) {
    for (int file = square % 8 - 1; file <= square % 8 + 1; ++file, weights += per_tap) {
      if (rank < 0 || rank > 7 || file < 0 || file > 7) continue;
      const float* x = board + (8 * rank + file) * kBlock;
      for (size_t at = 0; at < per_tap; at += kBlock, x += stride) {
        low = hn::MulAdd(Load(x), Load(weights + at), low);
        high = hn::MulAdd(Load(x + kLanes), Load(weights + at + kLanes), high);
      }
    }
  }
  return SumOf(low + high);
}

}  // namespace salvo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
