// Packs a panel of weights into int8, with a step for each output channel.
#include "backends/cpu/arithmetic/words-inl.h"
#include "base/assert.h"

HWY_BEFORE_NAMESPACE();
namespace salvo::cpu::HWY_NAMESPACE {

template <typename Format>
class ByteWeights {
 public:
  static HWY_FLATTEN void EncodePanel(const float* panel, size_t in_blocks,
                                      const Smoothing* smoothing, float* encoded) {
    const size_t inputs = in_blocks * kBlock;
    SALVO_ASSERT(smoothing && smoothing->factors.size() == inputs);
    const float* const factors = smoothing->factors.data();
    for (size_t half = 0; half < kBlock; half += kLanes) {
      const auto weight = [&](size_t in) HWY_ATTR {
        return in < inputs ? Load(panel + in * kBlock + half) * Splat(factors[in]) : Splat(0);
      };
      EncodeOutputs(weight, inputs, encoded + half);
    }
  }

 private:
  static HWY_INLINE Vec StepOf(const auto& weight, size_t inputs) {
    Vec largest = Splat(kTiny);
    Vec longest = Splat(0);  // The squared length of a block.
    for (size_t first = 0; first < inputs; first += kBlock) {
      Vec squares = Splat(0);
      for (size_t in = first; in < first + kLanes; ++in) {
        const Vec a = weight(in), b = weight(in + kLanes);
        largest = hn::Max(largest, hn::Max(hn::Abs(a), hn::Abs(b)));
        if (!Format::kSumsInHalves) continue;
        // The instruction saturates the sum of this pair's products. Rounded, the pair comes to at
        // most 128, and 255 times that fits.
        largest = hn::Max(largest, hn::Abs(a + b));
        squares += hn::MulAdd(a, a, b * b);
      }
      longest = hn::Max(longest, squares);
    }
    return hn::Max(largest / Splat(INT8_MAX), hn::Sqrt(longest) / Splat(Format::kWeightLength));
  }

  // For one vector of them.
  static HWY_INLINE void EncodeOutputs(const auto& weight, size_t inputs, float* line) {
    const Vec step = StepOf(weight, inputs);
    const Vec scale = Splat(1) / step;
    IntVec total = Ints(0);
    for (size_t first = 0; first < inputs; first += 2 * kBlock) {
      float* const start = line;
      if (Format::kSumsInHalves) line += kBlock;
      IntVec sums[2] = {Ints(0), Ints(0)};  // Of the weights of each half.
      for (size_t word = 0; word < kLanes; ++word, line += kBlock) {
        const auto part = [&](size_t index) HWY_ATTR {
          const IntVec rounded = Rounded(weight(first + index * kLanes + word), scale);
          sums[index / 2] += rounded - AsInts(Splat(kRoundingShift));
          return rounded;
        };
        Store(Words<Format>(part), line);
      }
      total += sums[0] + sums[1];
      if constexpr (Format::kSumsInHalves) {
        const IntVec low = sums[0] * Ints(-Format::kZero), high = sums[1] * Ints(-Format::kZero);
        Store(AsFloats(hn::Or(hn::And(low, Ints(0xffff)), hn::ShiftLeft<16>(high))), start);
      }
    }
    Store(step, line);
    Store(hn::ConvertTo(kFloats, total) * step, line + kBlock);
  }
};

}  // namespace salvo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
