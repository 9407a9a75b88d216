// Packs fp32 into 16 bits. Integers are scaled for each row and each output channel as they come:
// nothing is calibrated, and no sum can overflow.
#include <bit>
#include <cmath>

#include "backends/cpu/arithmetic/words-inl.h"

HWY_BEFORE_NAMESPACE();
namespace salvo::cpu::HWY_NAMESPACE {

template <typename Format>
class HalfEncoding {
 public:
  static void EncodePanel(const float* panel, size_t in_blocks, const Smoothing* /*smoothing*/,
                          float* encoded) {
    const size_t words = in_blocks * kLanes;
    for (size_t half = 0; half < 2; ++half, panel += kLanes, encoded += kLanes) {
      Vec squares = Splat(kTiny);
      Vec largest = Splat(kTiny);
      for (size_t in = 0; in < in_blocks * kBlock; ++in) {
        const Vec weight = Load(panel + in * kBlock);
        squares = hn::MulAdd(weight, weight, squares);
        largest = hn::Max(largest, hn::Abs(weight));
      }
      const Vec step = hn::Max(largest / Splat(Format::kLargestWeight),
                               hn::Sqrt(squares) / Splat(Format::kWeightLength));
      const Vec scale = Splat(1) / step;
      for (size_t word = 0; word < words; ++word) {
        const auto part = [&](size_t index) HWY_ATTR {
          const size_t in = word / kLanes * kBlock + index * kLanes + word % kLanes;
          return Narrowed(Load(panel + in * kBlock), scale);
        };
        Store(Words<Format>(part), encoded + word * kBlock);
      }
      Store(step, encoded + words * kBlock);
      if constexpr (Format::kPairsWords) {
        IntVec term = Ints(0);
        for (size_t at = 0; at < words * kBlock; at += 2 * kBlock)
          term = Format::Add(term, AsInts(Load(encoded + at)), AsInts(Load(encoded + at + kBlock)));
        Store(AsFloats(term), encoded + (words + 1) * kBlock);
      }
    }
  }

  static Rows EncodeRows(const Rows& rows, bool whole_boards, const Smoothing* /*smoothing*/,
                         float* scratch) {
    return whole_boards ? EncodeTogether<4>(rows, scratch) : EncodeTogether<1>(rows, scratch);
  }

 private:
  static constexpr bool kScaled = Format::kPrecision != Precision::kBf16;

  static HWY_INLINE IntVec Narrowed(Vec x, Vec scale) {
    return kScaled ? Rounded(x, scale) : hn::ShiftRight<16>(AsInts(x) + Ints(0x8000));
  }

  static HWY_INLINE float StepOf(const Rows& rows, const float* x, size_t count) {
    Vec squares[4] = {Splat(kTiny), Splat(0), Splat(0), Splat(0)};
    for (size_t block = 0; block < rows.blocks; ++block, x += rows.stride) {
#pragma GCC unroll 8
      for (size_t i = 0; i < 2 * count; ++i) {
        squares[i % 4] = hn::MulAdd(Load(x + i * kLanes), Load(x + i * kLanes), squares[i % 4]);
      }
    }
    const float sum = SumOf((squares[0] + squares[1]) + (squares[2] + squares[3]));
    return std::sqrt(sum) * (1 / Format::kRowLength);
  }

  // Each kTogether rows share a scale.
  template <size_t kTogether>
  static Rows EncodeTogether(const Rows& rows, float* scratch) {
    const size_t blocks = rows.blocks;
    const size_t length = rows.stride;
    float* const scales = PlaceOfScales(scratch, rows.count, blocks);
    // In two passes, so that the long wait for one row's scale overlaps the others'.
    for (size_t row = 0; kScaled && row < rows.count; row += kTogether) {
      const float step = StepOf(rows, rows.data + row * kBlock, kTogether);
      for (size_t i = row; i < row + kTogether; ++i) scales[2 * i] = step;
    }
    for (size_t row = 0; row < rows.count; row += kTogether) {
      const Vec scale = Splat(kScaled ? 1 / scales[2 * row] : 1);
      const float* x = rows.data + row * kBlock;
      float* const words = scratch + PlaceOfRow(row, blocks) * kLanes;
      for (size_t block = 0; block < blocks; ++block, x += length) {
#pragma GCC unroll 4
        for (size_t i = 0; i < kTogether; ++i) {
          const auto part = [&](size_t index) HWY_ATTR {
            return Narrowed(Load(x + i * kBlock + index * kLanes), scale);
          };
          Store(Words<Format>(part), words + block * kEncodedStride + i * kLanes);
        }
      }
    }
    if constexpr (Format::kPairsWords) {
      // A group's spare rows may hold anything, and nothing reads their terms.
      for (size_t row = 0; row < rows.count; row += 4) {
        const auto terms =
            Format::RowTerms(scratch + PlaceOfRow(row, blocks) * kLanes, blocks, kEncodedStride);
        for (size_t i = 0; i < 4; ++i) scales[2 * (row + i) + 1] = std::bit_cast<float>(terms[i]);
      }
    }
    return {scratch, kEncodedStride, rows.count, blocks, scales};
  }
};

}  // namespace salvo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
