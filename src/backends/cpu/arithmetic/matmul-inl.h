// The matrix product that takes most of inference's time: a strip of rows by a panel of weights,
// with the sums in registers.
#include <algorithm>
#include <bit>

#include "backends/cpu/arithmetic/words-inl.h"

HWY_BEFORE_NAMESPACE();
namespace salvo::cpu::HWY_NAMESPACE {

// Keeps the compiler from merging loads through the result with those through the argument.
HWY_INLINE const float* Disguised(const float* pointer) {
  asm("" : "+r"(pointer));
  return pointer;
}

// Memory that will be needed soon. Asking for it a little at a time, between multiplications,
// hides the wait for it: large networks read all their weights from main memory on every pass.
struct Prefetcher {
  HWY_INLINE void Advance() {
    // Into the first-level cache, which is a third faster on Zen 4 than stopping at the second.
    __builtin_prefetch(next);
    next += step;
  }

  // A step of over a cache line leaves the lines between to the hardware.
  static Prefetcher Over(const float* start, size_t floats, size_t steps) {
    return {start, (floats + steps - 1) / steps};
  }

  const float* next = nullptr;
  size_t step = 0;
};

template <typename Format>
class Multiplication {
 public:
  static HWY_FLATTEN void Run(const Product& product) {
    // Every line of the next panel is asked for once. Asking more often costs instructions.
    constexpr size_t kLongInterval =
        kLinesPerWord *
        std::min<size_t>(kUnroll, Format::kSumsInHalves ? kWords : 2 * kCacheLine / kLanes);
    if (kLongInterval > 1 && product.input.count >= kLongInterval * kStripRows) {
      return RunWithPrefetchEvery<kLongInterval>(product);
    }
    RunWithPrefetchEvery<1>(product);
  }

  static int64_t Spin(int64_t rounds) {
    constexpr size_t kSums = 12;  // Enough independent ones to hide the multipliers' latency.
    HWY_ALIGN float zeros[kSums * kLanes] = {};
    const float* const opaque = Disguised(zeros);
    Sum sums[kSums];
    const Sum x = LoadWords(opaque);
    Repeat<kSums>([&](auto i) HWY_ATTR { sums[i] = LoadWords(opaque + i * kLanes); });
    for (int64_t round = 0; round < rounds; ++round) {
      Repeat<kSums>([&](auto i) HWY_ATTR { sums[i] = Format::Add(sums[i], x, x); });
    }
    Repeat<kSums>([&](auto i)
                      HWY_ATTR { Store(hn::BitCast(kFloats, sums[i]), zeros + i * kLanes); });
    asm volatile("" : : "r"(zeros) : "memory");
    return rounds * static_cast<int64_t>(kSums * kLanes * Format::kPerWord);
  }

 private:
  using Sum = typename Format::Sum;
  static constexpr hn::DFromV<Sum> kSumTag{};

  // In a row of one block of the input.
  static constexpr size_t kWords = Format::kPerWord == 1 ? kBlock : kLanes;
  static constexpr size_t kLinesPerWord = std::max<size_t>(kBlock / kCacheLine, 1);  // Of a panel.
  static constexpr bool kTuned = Format::kNative && kLanes > 1;
  // Each row takes two accumulators, and three or four registers hold operands.
  static constexpr size_t kStripRows = !kTuned ? 4 : (kRegisters >= 32 ? 12 : 6);
  static constexpr size_t kWordsAtOnce = Format::kPairsWords ? 2 : 1;
  static constexpr size_t kUnroll =
      !kTuned || kSanitized ? kWordsAtOnce : std::min<size_t>(8, kWords);
  // Reading half the inputs twice, within the multiply-adds, balances instructions against loads.
  // It gains 8% over reading all of them once or twice.
  static constexpr size_t kTwiceReadRows = Format::kBroadcasts ? kStripRows / 2 : 0;

  struct Strip {
    const Rows& input;
    size_t row;
    const float* panel;
    float* output;
    Prefetcher& weights_ahead;
    Prefetcher& input_ahead;
  };

  // Integers are loaded as integers: on Zen 4, loading them as floats costs paired words a third of
  // their speed.
  static HWY_INLINE Sum LoadWords(const float* words) {
    return hn::LoadU(kSumTag, reinterpret_cast<const hn::TFromV<Sum>*>(words));
  }
  static HWY_INLINE Sum Broadcast(float word) {
    return hn::Set(kSumTag, std::bit_cast<hn::TFromV<Sum>>(word));
  }

  // Pairing three rows in four keeps adders and multipliers equally busy.
  static constexpr bool IsPaired(size_t row) { return Format::kPairsWords && row % 4 != 3; }

  // `columns` follows the panel's words.
  static HWY_INLINE Vec Decoded(Sum sum, bool paired, const float* scale, const float* columns) {
    if constexpr (std::is_same_v<Sum, Vec>) {
      return sum;
    } else {
      if (paired) sum = sum - Broadcast(scale[1]) - LoadWords(columns + kBlock);
      const Vec scaled = hn::ConvertTo(kFloats, sum) * Load(columns) * Splat(scale[0]);
      if (Format::kPrecision != Precision::kInt8 || Format::kSumsInHalves) return scaled;
      return hn::MulAdd(Splat(scale[1]), Load(columns + kBlock), scaled);
    }
  }

  // Takes kWordsAtOnce words of each row.
  template <size_t kRows>
  static HWY_INLINE void Accumulate(const float* x, const float* weights, Sum (&sums)[kRows][2]) {
    const Sum low = LoadWords(weights);
    const Sum high = LoadWords(weights + kLanes);
    if constexpr (Format::kPairsWords) {
      const Sum next_low = LoadWords(weights + kBlock);
      const Sum next_high = LoadWords(weights + kBlock + kLanes);
#pragma GCC unroll 12
      for (size_t row = 0; row < kRows; ++row) {
        const Sum x0 = Broadcast(x[row * kWords]);
        const Sum x1 = Broadcast(x[row * kWords + 1]);
        const auto add = [&](Sum sum, Sum w0, Sum w1) HWY_ATTR {
          return IsPaired(row) ? Format::AddPair(sum, x0, x1, w0, w1)
                               : Format::Add(Format::Add(sum, x0, w0), x1, w1);
        };
        sums[row][0] = add(sums[row][0], low, next_low);
        sums[row][1] = add(sums[row][1], high, next_high);
      }
    } else {
      const float* const same_x = kTwiceReadRows > 0 ? Disguised(x) : x;
#pragma GCC unroll 12
      for (size_t row = 0; row < kRows; ++row) {
        const float* const again = row < kTwiceReadRows ? same_x : x;
        sums[row][0] = Format::Add(sums[row][0], Broadcast(x[row * kWords]), low);
        sums[row][1] = Format::Add(sums[row][1], Broadcast(again[row * kWords]), high);
      }
    }
  }

  // kRows rows of one output block. Asks for more weights once in kInterval lines.
  template <size_t kRows, size_t kInterval>
  static HWY_INLINE size_t MultiplyStrip(const Strip& strip) {
    Sum sums[kRows][2];
    Sum totals[kRows][2];  // Of sums in halves, which last for a block only.
#pragma GCC unroll 12
    for (size_t row = 0; row < kRows; ++row) {
      sums[row][0] = sums[row][1] = totals[row][0] = totals[row][1] = hn::Zero(kSumTag);
    }
    const float* weights = strip.panel;
    const size_t place =
        Format::kPerWord == 1 ? strip.row : PlaceOfRow(strip.row, strip.input.blocks);
    const float* input = strip.input.data + place * kWords;
    for (size_t block = 0; block < strip.input.blocks; ++block, input += strip.input.stride) {
      if constexpr (Format::kSumsInHalves) {
        Repeat<2 * kRows>(
            [&](auto i) HWY_ATTR { sums[i / 2][i % 2] = LoadWords(weights + i % 2 * kLanes); });
        weights += kBlock;
      }
#pragma GCC unroll 1
      for (const float* x = input; x != input + kWords;) {
        strip.input_ahead.Advance();
        Repeat<kUnroll>([&](auto i) HWY_ATTR {
          Repeat<kLinesPerWord>([&](auto line) HWY_ATTR {
            if ((i * kLinesPerWord + line) % kInterval == 0) strip.weights_ahead.Advance();
          });
          if (i % kWordsAtOnce == 0) Accumulate(x, weights, sums);
          ++x;
          weights += kBlock;
        });
      }
      if constexpr (Format::kSumsInHalves) {
        const float* const multiples = strip.input.multiples + place + block * kGroupRows;
        Repeat<kRows>([&](auto row) HWY_ATTR {
          const Sum both = Broadcast(multiples[row]);
          Format::AddHalvesTo(totals[row][0], sums[row][0], both);
          Format::AddHalvesTo(totals[row][1], sums[row][1], both);
        });
      }
    }
    const auto& results = Format::kSumsInHalves ? totals : sums;
    float* const output = strip.output + strip.row * kBlock;
#pragma GCC unroll 12
    for (size_t row = 0; row < kRows; ++row) {
      const float* const scale =
          Format::kPerWord == 1 ? nullptr : strip.input.scales + 2 * (strip.row + row);
      Store(Decoded(results[row][0], IsPaired(row), scale, weights), output + row * kBlock);
      Store(Decoded(results[row][1], IsPaired(row), scale, weights + kLanes),
            output + row * kBlock + kLanes);
    }
    return kRows;
  }

  template <size_t kInterval>
  static HWY_INLINE void RunWithPrefetchEvery(const Product& product) {
    // In floats. Fetching just the next panel of a small layer would come too late.
    constexpr size_t kMinLead = 2048;
    const Rows input = product.input;
    const size_t depth = input.blocks * kWords;
    const size_t panel =
        Format::kPerWord == 1 ? depth * kBlock : LinesOfPanel<Format>(input.blocks) * kBlock;
    const size_t steps = (input.count + kStripRows - 1) / kStripRows * depth;
    const std::span<const float> next = product.next_input;
    Prefetcher weights_ahead =
        Prefetcher::Over(product.panels, panel, steps * kLinesPerWord / kInterval);
    Prefetcher input_ahead = Prefetcher::Over(next.empty() ? input.data : next.data(), next.size(),
                                              steps / kUnroll * product.out_blocks);
    for (size_t block = 0; block < product.out_blocks; ++block) {
      Strip strip{input,
                  0,
                  product.panels + block * panel,
                  product.output + block * product.output_stride,
                  weights_ahead,
                  input_ahead};
      weights_ahead.next = strip.panel + std::max(panel, kMinLead);
      while (const size_t left = input.count - strip.row) {
        // Four rows still keep the multipliers busy, but a last strip of two would not.
        const bool leaves_two = left == kStripRows + 2 && strip.row % kGroupRows == 0;
        if (kStripRows > 4 && left >= kStripRows && !leaves_two) {
          strip.row += MultiplyStrip<kStripRows, kInterval>(strip);
        } else if (kStripRows > 8 && left >= 8) {
          strip.row += MultiplyStrip<8, kInterval>(strip);
        } else {
          strip.row +=
              left >= 4 ? MultiplyStrip<4, kInterval>(strip) : MultiplyStrip<1, kInterval>(strip);
        }
      }
    }
  }
};

}  // namespace salvo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
