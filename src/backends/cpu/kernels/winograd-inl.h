// The transforms of Winograd's F(4x4, 3x3) for inference, on the points that backends/winograd.h
// gives.
#if defined(SALVO_CPU_WINOGRAD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SALVO_CPU_WINOGRAD_INL_H
#undef SALVO_CPU_WINOGRAD_INL_H
#else
#define SALVO_CPU_WINOGRAD_INL_H
#endif

#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/kernels/vector-inl.h"
#include "backends/winograd.h"

HWY_BEFORE_NAMESPACE();
namespace salvo::cpu::HWY_NAMESPACE {

using namespace winograd;

// The nine taps for a vector of output channels.
inline constexpr size_t kFilterSize = kTaps * kLanes;

struct FilterLine {
  Vec first;
  Vec middle;
  Vec last;
};

// The taps as a polynomial, unscaled. The compiler shares what opposite points have in common.
template <size_t kPoint>
HWY_INLINE Vec FilterAt(const FilterLine& taps) {
  if constexpr (kPoint == 0) return taps.first;
  if constexpr (kPoint == 5) return taps.last;
  const Vec even = hn::MulAdd(Splat(kPoint < 3 ? kA2 : kB2), taps.last, taps.first);
  const Vec point = Splat(kPoint < 3 ? kA : kB);
  return kPoint % 2 == 1 ? hn::MulAdd(point, taps.middle, even)
                         : hn::NegMulAdd(point, taps.middle, even);
}

// A 3x3 filter transformed along its files.
template <size_t kPoint>
HWY_INLINE FilterLine FilterLineAt(const float* filter) {
  const auto file = [](const float* taps) HWY_ATTR {
    return FilterAt<kPoint>({Load(taps), Load(taps + 3 * kLanes), Load(taps + 6 * kLanes)});
  };
  return {file(filter), file(filter + kLanes), file(filter + 2 * kLanes)};
}

inline void TransformFilters(const PackedLinear& linear, size_t block, float* panels,
                             size_t stride) {
  const size_t inputs = linear.in_blocks * kBlock;
  // A line at a time, because the panels may lie a power of two apart and would evict each other.
  Repeat<6>([&](auto index) HWY_ATTR {
    for (size_t i = 0; i < 2 * inputs; ++i) {
      const size_t filter = (2 * block + i % 2) * inputs + i / 2;
      const FilterLine line = FilterLineAt<index>(linear.original + filter * kFilterSize);
      float* const weights = panels + 6 * index * stride + i * kLanes;
      Repeat<6>([&](auto point)
                    HWY_ATTR { Store(FilterAt<point>(line), weights + point * stride); });
    }
  });
}

// The four inner points of a tile, which do not depend on its first and last squares.
HWY_INLINE void InnerPoints(Vec x1, Vec x2, Vec x3, Vec x4, float* points, size_t stride) {
  const Vec even_a = hn::NegMulAdd(Splat(kB2), x2, x4);
  const Vec odd_a = hn::NegMulAdd(Splat(kB2), x1, x3);
  Store(hn::MulAdd(Splat(kA), odd_a, even_a), points + stride);
  Store(hn::NegMulAdd(Splat(kA), odd_a, even_a), points + 2 * stride);
  const Vec even_b = hn::NegMulAdd(Splat(kA2), x2, x4);
  const Vec odd_b = hn::NegMulAdd(Splat(kA2), x1, x3);
  Store(hn::MulAdd(Splat(kB), odd_b, even_b), points + 3 * stride);
  Store(hn::NegMulAdd(Splat(kB), odd_b, even_b), points + 4 * stride);
}

// A line of eight squares, with a zero beyond each end, to the six points of each of its halves.
HWY_INLINE void LineToPoints(const float* line, size_t step, float* first, float* second,
                             size_t stride) {
  Vec x[8];
#pragma GCC unroll 8
  for (size_t i = 0; i < 8; ++i) x[i] = Load(line + i * step);
  const Vec sum = Splat(kA2 + kB2);
  Store(hn::NegMulAdd(sum, x[1], x[3]), first);
  InnerPoints(x[0], x[1], x[2], x[3], first, stride);
  Store(hn::NegMulAdd(sum, x[2], x[0] + x[4]), first + 5 * stride);
  Store(hn::NegMulAdd(sum, x[5], x[3] + x[7]), second);
  InnerPoints(x[4], x[5], x[6], x[7], second, stride);
  Store(hn::NegMulAdd(sum, x[6], x[4]), second + 5 * stride);
}

// Six points to four squares of a line.
HWY_INLINE void PointsToLine(const float* points, size_t stride, float* line, size_t step) {
  const Vec plus_a = Load(points + stride);
  const Vec minus_a = Load(points + 2 * stride);
  const Vec plus_b = Load(points + 3 * stride);
  const Vec minus_b = Load(points + 4 * stride);
  const Vec even_a = plus_a + minus_a;
  const Vec even_b = plus_b + minus_b;
  const Vec odd_a = plus_a - minus_a;
  const Vec odd_b = plus_b - minus_b;
  const auto mix = [](float of_a, Vec a, float of_b, Vec b, Vec rest) HWY_ATTR {
    return hn::MulAdd(Splat(of_a * kScaleA), a, hn::MulAdd(Splat(of_b * kScaleB), b, rest));
  };
  Store(mix(1, even_a, 1, even_b, Load(points)), line);
  Store(mix(kA, odd_a, kB, odd_b, Splat(0)), line + step);
  Store(mix(kA2, even_a, kB2, even_b, Splat(0)), line + 2 * step);
  Store(mix(kA2 * kA, odd_a, kB2 * kB, odd_b, Load(points + 5 * stride)), line + 3 * step);
}

// A board transformed along its files only: [half][point][file][lane].
inline constexpr size_t kRank = 8 * kBlock;
inline constexpr size_t kHalfway = 12 * kRank;

// One block of one board, [square][lane], to its four rows in each of kPoints slots.
inline void BoardToPoints(const float* board, float* points, size_t slot_size) {
  HWY_ALIGN float halfway[kHalfway];
  for (size_t at = 0; at < kRank; at += kLanes) {
    LineToPoints(board + at, kRank, halfway + at, halfway + 6 * kRank + at, kRank);
  }
  for (size_t point = 0; point < 6; ++point) {
    for (size_t half = 0; half < 2; ++half) {
      const float* const rank = halfway + (6 * half + point) * kRank;
      float* const tiles = points + 6 * point * slot_size + 2 * half * kBlock;
      for (size_t lane = 0; lane < kBlock; lane += kLanes) {
        LineToPoints(rank + lane, kBlock, tiles + lane, tiles + kBlock + lane, slot_size);
      }
    }
  }
}

// The other way. Meanwhile fetches the rows at `next`, for the following call.
inline void PointsToBoard(const float* points, size_t slot_size, float* board, const float* next) {
  HWY_ALIGN float halfway[kHalfway];
  for (size_t point = 0; point < 6; ++point) {
    for (size_t tile = 0; tile < kTiles; ++tile) {
      const size_t from = 6 * point * slot_size + tile * kBlock;
      float* const rank = halfway + (6 * (tile / 2) + point) * kRank + 4 * (tile % 2) * kBlock;
      for (size_t lane = 0; lane < kBlock; lane += kLanes) {
        PointsToLine(points + from + lane, slot_size, rank + lane, kBlock);
      }
      for (size_t slot = 0; slot < 6; ++slot) {
        for (size_t lane = 0; lane < kBlock; lane += kCacheLine) {
          Prefetch(next + from + slot * slot_size + lane);
        }
      }
    }
  }
  for (size_t at = 0; at < kRank; at += kLanes) {
    PointsToLine(halfway + at, kRank, board + at, kRank);
    PointsToLine(halfway + 6 * kRank + at, kRank, board + 4 * kRank + at, kRank);
  }
}

}  // namespace salvo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
