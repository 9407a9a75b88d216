// Packs fp32 into the words of a narrower format. A word takes the same lane of consecutive
// vectors, which needs no shuffling, so an encoded block is one vector of words. Integers are
// scaled for each row and each output channel as they come: nothing is calibrated, and no sum can
// overflow.
#include <algorithm>
#include <bit>
#include <cmath>

#include "backends/cpu/arithmetic/formats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace salvo::cpu::HWY_NAMESPACE {

template <Precision kPrecision>
inline constexpr size_t kPerWord = kPrecision == Precision::kInt8 ? 4 : 2;

template <Precision kPrecision>
size_t EncodedBlocks(size_t blocks) {
  return (2 * blocks + kPerWord<kPrecision> - 1) / kPerWord<kPrecision>;
}

// Keeps scales finite for a row or channel of zeros.
inline constexpr float kTiny = 1e-24f;

// `part(i)` gives the numbers for place i of the words. Integers are x * scale + zero, rounded.
template <Precision kPrecision>
HWY_INLINE Vec Words(const auto& part, Vec scale, float zero) {
  constexpr int kBits = 32 / kPerWord<kPrecision>;
  IntVec words = Ints(0);
  Repeat<kPerWord<kPrecision>>([&](auto index) HWY_ATTR {
    IntVec bits = kPrecision == Precision::kBf16
                      ? hn::ShiftRight<16>(AsInts(part(index)) + Ints(0x8000))
                      : AsInts(hn::MulAdd(part(index), scale, Splat(kRoundingShift + zero)));
    if (index + 1 < kPerWord<kPrecision>) bits = hn::And(bits, Ints((1 << kBits) - 1));
    words = hn::Or(words, hn::ShiftLeft<kBits* decltype(index)::value>(bits));
  });
  return AsFloats(words);
}

// The words are followed by each output's step and, for int8, the sum of its weights; or, if words
// are paired, the sum of their products.
template <Precision kPrecision>
size_t PanelSize(size_t in_blocks) {
  return (EncodedBlocks<kPrecision>(in_blocks) * kLanes + 2) * kBlock;
}

template <typename Format>
void EncodePanel(const float* panel, size_t in_blocks, float* encoded) {
  constexpr Precision kPrecision = Format::kPrecision;
  const size_t inputs = in_blocks * kBlock;
  const size_t words = EncodedBlocks<kPrecision>(in_blocks) * kLanes;
  for (size_t half = 0; half < 2; ++half, panel += kLanes, encoded += kLanes) {
    Vec squares = Splat(kTiny);
    Vec largest = Splat(kTiny);
    Vec sum = Splat(0);
    for (size_t in = 0; in < inputs; ++in) {
      const Vec weight = Load(panel + in * kBlock);
      squares = hn::MulAdd(weight, weight, squares);
      largest = hn::Max(largest, hn::Abs(weight));
    }
    const Vec step = hn::Max(largest / Splat(Format::kLargestWeight),
                             hn::Sqrt(squares) / Splat(Format::kWeightLength));
    const Vec scale = Splat(1) / step;
    for (size_t word = 0; word < words; ++word) {
      const auto part = [&](size_t index) HWY_ATTR {
        const size_t in = (word / kLanes * kPerWord<kPrecision> + index) * kLanes + word % kLanes;
        const Vec weight = in < inputs ? Load(panel + in * kBlock) : Splat(0);
        sum += hn::MulAdd(weight, scale, Splat(kRoundingShift)) - Splat(kRoundingShift);
        return weight;
      };
      Store(Words<kPrecision>(part, scale, 0), encoded + word * kBlock);
    }
    Store(step, encoded + words * kBlock);
    Vec extra = sum * step;
    if constexpr (Format::kPairsWords) {
      IntVec term = Ints(0);
      for (size_t at = 0; at < words * kBlock; at += 2 * kBlock)
        term = Format::Add(term, AsInts(Load(encoded + at)), AsInts(Load(encoded + at + kBlock)));
      extra = AsFloats(term);
    }
    Store(extra, encoded + (words + 1) * kBlock);
  }
}

// An encoded number n stands for n * step + offset, where offset = -zero * step.
struct RowScale {
  float step = 1;
  float zero = 0;
};

HWY_INLINE RowScale ScaleByLength(const Rows& rows, const float* x, size_t count, float length) {
  Vec squares[4] = {Splat(kTiny), Splat(0), Splat(0), Splat(0)};
  for (size_t block = 0; block < rows.blocks; ++block, x += rows.stride) {
#pragma GCC unroll 8
    for (size_t i = 0; i < 2 * count; ++i) {
      squares[i % 4] = hn::MulAdd(Load(x + i * kLanes), Load(x + i * kLanes), squares[i % 4]);
    }
  }
  const float sum = SumOf((squares[0] + squares[1]) + (squares[2] + squares[3]));
  return {std::sqrt(sum) * (1 / length), 0};
}

// Leaves one number spare at each end, for the rounding of `zero`.
HWY_INLINE RowScale ScaleByRange(const Rows& rows, const float* x, float lowest) {
  constexpr int kSteps = 255 - 2;
  Vec low = Splat(0);
  Vec high = Splat(kTiny);
  for (size_t block = 0; block < rows.blocks; ++block, x += rows.stride) {
    low = hn::Min(low, hn::Min(Load(x), Load(x + kLanes)));
    high = hn::Max(high, hn::Max(Load(x), Load(x + kLanes)));
  }
  const float min = hn::GetLane(hn::MinOfLanes(kFloats, low));
  const float step = (hn::GetLane(hn::MaxOfLanes(kFloats, high)) - min) * (1.0f / kSteps);
  return {step, (kRoundingShift - min / step) - kRoundingShift + 1 + lowest};
}

// Each kTogether rows share a scale.
template <typename Format, size_t kTogether>
Rows EncodeRowsTogether(const Rows& rows, float lowest, float* scratch) {
  constexpr Precision kPrecision = Format::kPrecision;
  const size_t blocks = EncodedBlocks<kPrecision>(rows.blocks);
  const size_t stride = kGroupRows * kLanes;
  float* const scales = scratch + (rows.count + kGroupRows - 1) / kGroupRows * blocks * stride;
  // In two passes, so that the long wait for one row's scale overlaps the others'.
  for (size_t row = 0; kPrecision != Precision::kBf16 && row < rows.count; row += kTogether) {
    const float* const x = rows.data + row * kBlock;
    const RowScale scale = kPrecision == Precision::kInt8
                               ? ScaleByRange(rows, x, lowest)
                               : ScaleByLength(rows, x, kTogether, Format::kRowLength);
    for (size_t i = row; i < row + kTogether; ++i) {
      scales[2 * i] = scale.step;
      scales[2 * i + 1] = scale.zero;
    }
  }
  for (size_t row = 0; row < rows.count; row += kTogether) {
    const Vec scale = Splat(kPrecision == Precision::kBf16 ? 1 : 1 / scales[2 * row]);
    const float zero = kPrecision == Precision::kInt8 ? scales[2 * row + 1] : 0;
    if (kPrecision == Precision::kInt8) scales[2 * row + 1] *= -scales[2 * row];
    const float* x = rows.data + row * kBlock;
    float* const words = scratch + PlaceOfRow(row, blocks) * kLanes;
    const size_t length = rows.stride;
    for (size_t block = 0, whole = rows.blocks / 2; block < blocks; ++block) {
      // A last block without a partner is repeated, and meets weights of zero.
      const size_t partner = block < whole ? length : 0;
#pragma GCC unroll 4
      for (size_t i = 0; i < kTogether; ++i) {
        const auto part = [&](size_t index) HWY_ATTR {
          return Load(x + i * kBlock + index / 2 * partner + index % 2 * kLanes);
        };
        Store(Words<kPrecision>(part, scale, zero), words + block * stride + i * kLanes);
      }
      x += kPerWord<kPrecision> / 2 * length;
    }
  }
  if constexpr (Format::kPairsWords) {
    // A group's spare rows may hold anything, and nothing reads their terms.
    for (size_t row = 0; row < rows.count; row += 4) {
      const auto terms =
          Format::RowTerms(scratch + PlaceOfRow(row, blocks) * kLanes, blocks, stride);
      for (size_t i = 0; i < 4; ++i) scales[2 * (row + i) + 1] = std::bit_cast<float>(terms[i]);
    }
  }
  return {scratch, stride, rows.count, blocks, scales};
}

template <typename Format>
Rows EncodeRows(const Rows& rows, bool whole_boards, float* scratch) {
  if constexpr (Format::kPrecision == Precision::kInt8) {
    return EncodeRowsTogether<Format, 1>(rows, Format::kLowestInput, scratch);
  } else {
    return whole_boards ? EncodeRowsTogether<Format, 4>(rows, 0, scratch)
                        : EncodeRowsTogether<Format, 1>(rows, 0, scratch);
  }
}

}  // namespace salvo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
