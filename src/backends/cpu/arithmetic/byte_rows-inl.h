// Packs rows of inputs into int8. The channels are smoothed first. Then each row is scaled as it
// comes, so nothing is clipped and no sum can overflow, however unlike the sample a position is.
#include <algorithm>

#include "backends/cpu/arithmetic/words-inl.h"
#include "base/assert.h"

HWY_BEFORE_NAMESPACE();
namespace salvo::cpu::HWY_NAMESPACE {

// Rows that share the loads of the smoothing, and overlap the waits for their scales.
class FourRows {
 public:
  static constexpr size_t kCount = 4;
  static_assert(kGroupRows % kCount == 0);

  // Past the last row, that one repeats.
  FourRows(const Rows& rows, size_t first, const Smoothing& smoothing)
      : stride_(rows.stride),
        blocks_(rows.blocks),
        gains_(smoothing.gains.data()),
        shifts_(smoothing.shifts.data()) {
    SALVO_ASSERT(smoothing.gains.size() == rows.blocks * kBlock);
    for (size_t i = 0; i < kCount; ++i) {
      rows_[i] = rows.data + std::min(first + i, rows.count - 1) * kBlock;
    }
  }

  // One of the four smoothed vectors that make an encoded block. A last block without a partner
  // repeats, and meets weights of zero.
  HWY_INLINE Vec At(size_t row, size_t encoded_block, size_t part) const {
    const size_t block = BlockOf(encoded_block, part / 2), lane = part % 2 * kLanes;
    return hn::MulAdd(Load(rows_[row] + block * stride_ + lane),
                      Load(gains_ + block * kBlock + lane), Load(shifts_ + block * kBlock + lane));
  }

  // A row's blocks lie too far apart for the hardware to see what comes next.
  HWY_INLINE void FetchNextRows(size_t encoded_block) const {
    for (size_t at = kCount * kBlock; at < 2 * kCount * kBlock; at += kCacheLine) {
      Prefetch(rows_[0] + BlockOf(encoded_block, 0) * stride_ + at);
      Prefetch(rows_[0] + BlockOf(encoded_block, 1) * stride_ + at);
    }
  }

 private:
  size_t BlockOf(size_t encoded_block, size_t half) const {
    return half == 0 ? 2 * encoded_block : std::min(2 * encoded_block + 1, blocks_ - 1);
  }

  std::array<const float*, kCount> rows_{};
  size_t stride_;
  size_t blocks_;
  const float* gains_;
  const float* shifts_;
};

// Spreads each row's range over the bytes. A byte n stands for n * step + offset.
template <typename Format>
class ByteRows {
 public:
  static HWY_FLATTEN Rows Encode(const Rows& rows, bool /*whole_boards*/,
                                 const Smoothing* smoothing, float* scratch) {
    const size_t blocks = EncodedBlocks<Format>(rows.blocks);
    float* const scales = PlaceOfScales(scratch, rows.count, blocks);
    for (size_t row = 0; row < rows.count; row += FourRows::kCount) {
      EncodeFour({rows, row, *smoothing}, blocks, scratch + PlaceOfRow(row, blocks) * kLanes,
                 scales + 2 * row);
    }
    return {scratch, kEncodedStride, rows.count, blocks, scales};
  }

 private:
  static HWY_INLINE void EncodeFour(const FourRows& x, size_t blocks, float* words, float* scales) {
    constexpr size_t kRows = FourRows::kCount;
    constexpr int kSteps = UINT8_MAX - 2;  // One is spare at each end, as the zero is rounded.
    Vec low[kRows], high[kRows];
    Repeat<kRows>([&](auto i) HWY_ATTR {
      low[i] = Splat(0);
      high[i] = Splat(kTiny);
    });
    for (size_t block = 0; block < blocks; ++block) {
      x.FetchNextRows(block);
      Repeat<kRows * Format::kPerWord>([&](auto i) HWY_ATTR {
        const Vec value = x.At(i % kRows, block, i / kRows);
        low[i % kRows] = hn::Min(low[i % kRows], value);
        high[i % kRows] = hn::Max(high[i % kRows], value);
      });
    }
    Vec inverses[kRows];
    std::array<float, kRows> zeros{};
    Repeat<kRows>([&](auto i) HWY_ATTR {
      const float min = hn::GetLane(hn::MinOfLanes(kFloats, low[i]));
      const float step = (hn::GetLane(hn::MaxOfLanes(kFloats, high[i])) - min) * (1.0f / kSteps);
      inverses[i] = Splat(1 / step);
      zeros[i] = (kRoundingShift - min / step) - kRoundingShift + 1 + Format::kLowestInput;
      scales[2 * i] = step;
      scales[2 * i + 1] = -zeros[i] * step;
    });
    for (size_t block = 0; block < blocks; ++block, words += kEncodedStride) {
      Repeat<kRows>([&](auto i) HWY_ATTR {
        const auto part = [&](size_t index) HWY_ATTR {
          return Rounded(x.At(i, block, index), inverses[i], zeros[i]);
        };
        Store(Words<Format>(part), words + i * kLanes);
      });
    }
  }
};

#if HWY_TARGET == HWY_AVX2
// Gives each block of each row a step of its own, as a multiple of the row's. The product applies
// the multiples for nothing while it widens its sums, and a large input then coarsens only fifteen
// others.
template <>
class ByteRows<Int8InHalves> {
 public:
  static HWY_FLATTEN Rows Encode(const Rows& rows, bool /*whole_boards*/,
                                 const Smoothing* smoothing, float* scratch) {
    const size_t blocks = EncodedBlocks<Format>(rows.blocks);
    const size_t padded_rows = hwy::RoundUpTo(rows.count, kGroupRows);
    float* const scales = PlaceOfScales(scratch, rows.count, blocks);
    float* const multiples = scales + 2 * padded_rows;
    float* const steps = multiples + padded_rows * blocks;
    for (size_t row = 0; row < rows.count; row += kRows) {
      const FourRows x(rows, row, *smoothing);
      const size_t place = PlaceOfRow(row, blocks);
      // In separate loops, so that the long wait for one block's step overlaps the others'.
      for (size_t block = 0; block < blocks; ++block) {
        x.FetchNextRows(block);
        Store(StepsOf(x, block), steps + block * kLanes);
      }
      WriteMultiples(steps, blocks, multiples + place, scales + 2 * row);
      for (size_t block = 0; block < blocks; ++block) {
        WriteWords(x, block, steps + block * kLanes,
                   scratch + place * kLanes + block * kEncodedStride);
      }
    }
    return {scratch, kEncodedStride, rows.count, blocks, scales, multiples};
  }

 private:
  using Format = Int8InHalves;
  // A vector of steps has the four rows' for the first half of an encoded block, then the second.
  static constexpr size_t kRows = FourRows::kCount;
  static_assert(kLanes == 2 * kRows);

  // Lane i of the result combines all the lanes of vector i.
  static HWY_INLINE Vec Fold(const Vec (&eight)[kLanes], const auto& combine) {
    const auto fold = [&](auto tag, Vec a, Vec b) HWY_ATTR {
      const auto first = hn::BitCast(tag, a), second = hn::BitCast(tag, b);
      return combine(hn::BitCast(kFloats, hn::InterleaveLower(tag, first, second)),
                     hn::BitCast(kFloats, hn::InterleaveUpper(tag, first, second)));
    };
    const auto fold_four = [&](const Vec* four) HWY_ATTR {
      return fold(hn::Full256<double>(), fold(kFloats, four[0], four[1]),
                  fold(kFloats, four[2], four[3]));
    };
    const Vec low = fold_four(eight), high = fold_four(eight + kRows);
    return combine(hn::ConcatLowerLower(kFloats, high, low),
                   hn::ConcatUpperUpper(kFloats, high, low));
  }

  // By a block's largest number or its length, whichever allows less.
  static HWY_INLINE Vec StepsOf(const FourRows& x, size_t block) {
    Vec sums[kLanes], tops[kLanes];  // Of squares.
    Repeat<kLanes>([&](auto i) HWY_ATTR {
      const Vec a = x.At(i % kRows, block, i / kRows * 2);
      const Vec b = x.At(i % kRows, block, i / kRows * 2 + 1);
      sums[i] = a * a + b * b;
      tops[i] = hn::Max(a * a, b * b);
    });
    const Vec top = Fold(tops, [](Vec a, Vec b) HWY_ATTR { return hn::Max(a, b); });
    const Vec sum = Fold(sums, [](Vec a, Vec b) HWY_ATTR { return a + b; });
    return hn::Sqrt(hn::Max(
        top * Splat(1.0f / (INT8_MAX * INT8_MAX)),
        hn::MulAdd(sum, Splat(1 / (Format::kRowLength * Format::kRowLength)), Splat(kTiny))));
  }

  // Rounds the steps up to whole multiples, and leaves their inverses in their place.
  static HWY_INLINE void WriteMultiples(float* steps, size_t blocks, float* multiples,
                                        float* scales) {
    Vec largest = Splat(0);
    for (size_t block = 0; block < blocks; ++block) {
      largest = hn::Max(largest, Load(steps + block * kLanes));
    }
    // With room for rounding up, the total of all the halves then fits in 31 bits.
    const float most = INT16_MAX / static_cast<float>(blocks) - 2;
    SALVO_ASSERT(most >= 1);
    const Vec unit = hn::Max(largest, hn::SwapAdjacentBlocks(largest)) / Splat(most);
    const Vec per_unit = Splat(1) / unit;
    const hn::Full128<int32_t> four;
    for (size_t block = 0; block < blocks; ++block, steps += kLanes, multiples += kGroupRows) {
      const Vec multiple = hn::Ceil(Load(steps) * per_unit);
      Store(per_unit / multiple, steps);
      const IntVec whole = hn::ConvertTo(kInts, multiple);
      hn::StoreU(hn::Or(hn::LowerHalf(whole), hn::ShiftLeft<16>(hn::UpperHalf(four, whole))), four,
                 reinterpret_cast<int32_t*>(multiples));
    }
    Store(hn::ConcatLowerLower(kFloats, hn::InterleaveUpper(kFloats, unit, unit),
                               hn::InterleaveLower(kFloats, unit, unit)),
          scales);
  }

  static HWY_INLINE void WriteWords(const FourRows& x, size_t block, const float* inverses,
                                    float* words) {
    Vec encoded[kRows];
    Repeat<kRows>([&](auto i) HWY_ATTR {
      const auto part = [&](size_t index) HWY_ATTR {
        const Vec inverse = Splat(inverses[index / 2 * kRows + i]);
        return Rounded(x.At(i, block, index), inverse, Format::kZero);
      };
      encoded[i] = Words<Format>(part);
    });
    Repeat<kRows>([&](auto i) HWY_ATTR { Store(encoded[i], words + i * kLanes); });
  }
};
#endif

}  // namespace salvo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
