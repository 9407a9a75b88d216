// One board's Winograd products, straight from the 3x3 filters. These are a quarter the size of
// transformed ones, and one board uses weights faster than most memory delivers them, so it pays to
// transform them in registers. The sums are those of the matrix products, to the last bit.
#include "backends/cpu/kernels/vector-inl.h"
#include "backends/cpu/kernels/winograd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace salvo::cpu::HWY_NAMESPACE {

inline constexpr size_t kLineSize = 6 * kTiles * kBlock;
// The filters for a block of input channels and a vector of output channels.
inline constexpr size_t kFilterChunk = kBlock * kFilterSize;

struct LineOperands {
  const float* filters;
  const float* points;
  const float* earlier_sums;
  float* sums;
  const float* ahead;  // Filters to fetch meanwhile.
};

// Adds a block of input channels to the sums of some points in one line of the 6x6.
template <size_t kLine, size_t... kAt>
HWY_INLINE void MultiplyPointsOfLine(LineOperands io) {
  constexpr size_t kUnroll = 2;
  // This call's share of the filters to fetch, for each round of the loop.
  constexpr size_t kLead = kUnroll * kFilterSize * sizeof...(kAt) / kPoints;
  Vec sums[6][kTiles];
  ForEach<kAt...>([&](auto point) HWY_ATTR {
    for (size_t tile = 0; tile < kTiles; ++tile) {
      sums[point][tile] = Load(io.earlier_sums + (point * kTiles + tile) * kBlock);
    }
  });
#pragma GCC unroll 1
  for (const float* const end = io.points + kBlock; io.points != end; io.ahead += kLead) {
    for (size_t at = 0; at < kLead; at += kCacheLine) Prefetch(io.ahead + at);
#pragma GCC unroll 2
    for (size_t i = 0; i < kUnroll; ++i, ++io.points, io.filters += kFilterSize) {
      const FilterLine line = FilterLineAt<kLine>(io.filters);
      ForEach<kAt...>([&](auto point) HWY_ATTR {
        const Vec weight = FilterAt<point>(line);
        for (size_t tile = 0; tile < kTiles; ++tile) {
          const Vec value = Splat(io.points[(point * kTiles + tile) * kBlock]);
          sums[point][tile] = hn::MulAdd(value, weight, sums[point][tile]);
        }
      });
    }
  }
  ForEach<kAt...>([&](auto point) HWY_ATTR {
    for (size_t tile = 0; tile < kTiles; ++tile) {
      Store(sums[point][tile], io.sums + (point * kTiles + tile) * kBlock);
    }
  });
}

template <size_t kLine>
HWY_NOINLINE HWY_FLATTEN void MultiplyLine(const float* filters, const float* points,
                                           const float* earlier_sums, float* sums,
                                           const float* ahead) {
  if constexpr (kRegisters >= 32) {
    MultiplyPointsOfLine<kLine, 0, 1, 2, 3, 4, 5>({filters, points, earlier_sums, sums, ahead});
  } else {
    // Sixteen registers hold the sums of only half a line.
    const float* const further = ahead + kFilterChunk / 12;
    MultiplyPointsOfLine<kLine, 0, 1, 2>({filters, points, earlier_sums, sums, ahead});
    MultiplyPointsOfLine<kLine, 5, 3, 4>({filters, points, earlier_sums, sums, further});
  }
}

// `points` and `products` are [block][point][tile][lane]. Does output vectors `first` to `end`.
inline void MultiplyCompact(const PackedLinear& linear, const float* points, float* products,
                            size_t first, size_t end) {
  // How far ahead to fetch, in floats: enough for main memory's latency.
  constexpr size_t kLead = 6144;
  HWY_ALIGN static constexpr float kZeros[kLineSize] = {};
  const float* filters = linear.original + first * linear.in_blocks * kFilterChunk;
  for (size_t out = first; out < end; ++out) {
    for (size_t in = 0; in < linear.in_blocks; ++in, filters += kFilterChunk) {
      Repeat<6>([&](auto line) HWY_ATTR {
        float* const sums = products + (out / 2 * 6 + line) * kLineSize + out % 2 * kLanes;
        MultiplyLine<line>(filters, points + (6 * in + line) * kLineSize, in == 0 ? kZeros : sums,
                           sums, filters + kLead + line * kFilterChunk / 6);
      });
    }
  }
}

}  // namespace salvo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
