// The number formats of the matrix products. Each says how many channels share a 32-bit word, and
// how two vectors of words are multiplied and summed. The dot-product instructions are written in
// assembly, which spares compiling every kernel again for each processor that has one.
#if defined(SALVO_CPU_FORMATS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SALVO_CPU_FORMATS_INL_H
#undef SALVO_CPU_FORMATS_INL_H
#else
#define SALVO_CPU_FORMATS_INL_H
#endif

#include "backends/cpu/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace salvo::cpu::HWY_NAMESPACE {

inline constexpr bool kOnX86 = HWY_ARCH_X86 && kLanes > 1 && HWY_TARGET != HWY_EMU128;

struct UsualFormat {
  // Whether an operand can be broadcast from memory within the instruction.
  static constexpr bool kBroadcasts = false;
  static constexpr bool kPairsWords = false;
  static constexpr bool kSumsInHalves = false;
  // Rows of int16, and each output's weights, are scaled to at most this length. By Cauchy and
  // Schwarz, their product fits in 31 bits.
  static constexpr float kRowLength = 32000;
  static constexpr float kWeightLength = 32000;
  static constexpr float kLargestWeight = kWeightLength;
};

struct Fp32 : UsualFormat {
  using Sum = Vec;
  static constexpr Precision kPrecision = Precision::kFp32;
  static constexpr size_t kPerWord = 1;
  static constexpr bool kNative = true;
  static constexpr bool kBroadcasts = HWY_TARGET == HWY_AVX3;

  static HWY_INLINE Sum Add(Sum sum, Sum x, Sum w) { return hn::MulAdd(x, w, sum); }
};

template <bool kHasInstruction>
struct Bf16 : UsualFormat {
  using Sum = Vec;
  static constexpr Precision kPrecision = Precision::kBf16;
  static constexpr size_t kPerWord = 2;
  static constexpr bool kNative = kHasInstruction;

  static HWY_INLINE Sum Add(Sum sum, Sum x, Sum w) {
#if HWY_TARGET == HWY_AVX3
    if constexpr (kHasInstruction) {
      asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(x.raw), "v"(w.raw));
      return sum;
    }
#endif
    const auto low = [](Vec pair) HWY_ATTR { return AsFloats(hn::ShiftLeft<16>(AsInts(pair))); };
    const auto high = [](Vec pair)
                          HWY_ATTR { return AsFloats(hn::And(AsInts(pair), Ints(-65536))); };
    return hn::MulAdd(low(x), low(w), hn::MulAdd(high(x), high(w), sum));
  }
};

// Sums the products of the signed parts of each word, one part at a time.
template <int kBits>
HWY_INLINE IntVec AddProductsOfParts(IntVec sum, IntVec x, IntVec w) {
  Repeat<32 / kBits>([&](auto index) HWY_ATTR {
    const auto part = [](IntVec word) HWY_ATTR {
      constexpr int kAbove = kBits * decltype(index)::value;
      return hn::ShiftRight<32 - kBits>(hn::ShiftLeft<kAbove>(word));
    };
    sum += part(x) * part(w);
  });
  return sum;
}

template <bool kHasVnni>
struct Int16 : UsualFormat {
  using Sum = IntVec;
  static constexpr Precision kPrecision = Precision::kInt16;
  static constexpr size_t kPerWord = 2;
  static constexpr bool kNative = kOnX86;

  static HWY_INLINE Sum Add(Sum sum, Sum x, Sum w) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
    if constexpr (kHasVnni && HWY_TARGET == HWY_AVX3) {
      asm("vpdpwssd %2, %1, %0" : "+v"(sum.raw) : "v"(x.raw), "v"(w.raw));
    } else if constexpr (kHasVnni) {
      asm("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sum.raw) : "x"(x.raw), "x"(w.raw));
    } else {
      // As one statement, or the compiler would gather products until it ran out of registers.
      decltype(sum.raw) products;
      asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
          : "+v"(sum.raw), "=&v"(products)
          : "v"(x.raw), "v"(w.raw));
    }
    return sum;
#elif HWY_TARGET == HWY_SSE4
    asm("pmaddwd %2, %1\n\tpaddd %1, %0" : "+x"(sum.raw), "+x"(x.raw) : "x"(w.raw));
    return sum;
#else
    return AddProductsOfParts<16>(sum, x, w);
#endif
  }
};

#if HWY_TARGET == HWY_AVX3
// Winograd's inner product (1968) trades a multiplication for two additions:
//   x0 w0 + x1 w1 = (x0 + w1) (x1 + w0) - x0 x1 - w0 w1
// The last two terms are summed once for a row and once for an output, and in integers all is
// exact. AMD's processors have adders beside their multipliers, which would otherwise stand idle.
struct PairedInt16 : Int16<true> {
  static constexpr bool kPairsWords = true;
  // An input plus a weight must fit in 16 bits.
  static constexpr float kRowLength = 22000;
  static constexpr float kLargestWeight = 10000;

  static HWY_INLINE Sum AddPair(Sum sum, Sum x0, Sum x1, Sum w0, Sum w1) {
    decltype(sum.raw) first, second;
    asm("vpaddw %3, %6, %1\n\tvpaddw %4, %5, %2\n\tvpdpwssd %1, %2, %0"
        : "+v"(sum.raw), "=&v"(first), "=&v"(second)
        : "v"(x0.raw), "v"(x1.raw), "v"(w0.raw), "v"(w1.raw));
    return sum;
  }

  // The sums of x0 x1 for four encoded rows that lie together.
  static HWY_INLINE auto RowTerms(const float* rows, size_t blocks, size_t stride) {
    const hn::Repartition<uint64_t, decltype(kInts)> pairs;
    Sum sums[4] = {Ints(0), Ints(0), Ints(0), Ints(0)};
    for (size_t block = 0; block < blocks; ++block, rows += stride) {
      Repeat<4>([&](auto row) HWY_ATTR {
        // Even rows sum in the even lanes, and odd rows in the odd ones.
        const IntVec words = AsInts(Load(rows + row * kLanes));
        const auto both = hn::BitCast(pairs, words);
        const auto partners = row % 2 == 0 ? hn::ShiftRight<32>(both) : hn::ShiftLeft<32>(both);
        sums[row] = Add(sums[row], words, hn::BitCast(kInts, partners));
      });
    }
    const auto early = hn::BitCast(pairs, sums[0] + sums[1]);
    const auto late = hn::BitCast(pairs, sums[2] + sums[3]);
    const IntVec quarters = hn::BitCast(kInts, hn::InterleaveLower(pairs, early, late)) +
                            hn::BitCast(kInts, hn::InterleaveUpper(pairs, early, late));
    const auto halves = hn::LowerHalf(quarters) + hn::UpperHalf(hn::Full256<int32_t>(), quarters);
    std::array<int32_t, 4> terms;
    const hn::Full128<int32_t> four;
    hn::StoreU(hn::LowerHalf(halves) + hn::UpperHalf(four, halves), four, terms.data());
    return terms;
  }
};
#else
using PairedInt16 = Int16<false>;
#endif

template <bool kHasInstruction>
struct Int8 : UsualFormat {
  using Sum = IntVec;
  static constexpr Precision kPrecision = Precision::kInt8;
  static constexpr size_t kPerWord = 4;
  static constexpr bool kNative = kHasInstruction;
  // VNNI takes unsigned inputs and signed weights.
  static constexpr float kLowestInput = kHasInstruction && kOnX86 ? 0 : -128;

  static HWY_INLINE Sum Add(Sum sum, Sum x, Sum w) {
    if constexpr (!kHasInstruction) return AddProductsOfParts<8>(sum, x, w);
#if HWY_TARGET == HWY_AVX3
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(x.raw), "v"(w.raw));
#elif HWY_TARGET == HWY_AVX2
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(x.raw), "x"(w.raw));
#elif HWY_TARGET == HWY_NEON
    asm(".arch armv8.2-a+crypto+dotprod\n\tsdot %0.4s, %1.16b, %2.16b"
        : "+w"(sum.raw)
        : "w"(x.raw), "w"(w.raw));
#endif
    return sum;
  }
};

#if HWY_TARGET == HWY_AVX2
// int8 without VNNI. vpmaddubsw leaves a pair's products in each half of a word, and widening them
// at once would cost all that was gained. So each half sums one block of channels in 16 bits first.
// The sums may wrap on the way, but Cauchy and Schwarz keep their final values within range.
struct Int8InHalves : UsualFormat {
  using Sum = IntVec;
  static constexpr Precision kPrecision = Precision::kInt8;
  static constexpr size_t kPerWord = 4;
  static constexpr bool kNative = true;
  static constexpr bool kSumsInHalves = true;
  // Inputs must be unsigned. A block's sum starts from minus what this adds to it.
  static constexpr int kZero = 128;
  // The most for the length of a block of inputs, and of an output's weights for it. Normal weights
  // reach theirs about when a pair of them reaches its own limit. Rounding adds at most 2 to each.
  static constexpr float kRowLength = 188;
  static constexpr float kWeightLength = 170;
  static_assert(kBlock == 16 && (kRowLength + 2) * (kWeightLength + 2) < INT16_MAX);

  static HWY_INLINE Sum Add(Sum halves, Sum x, Sum w) {
    decltype(halves.raw) products;
    asm("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0"
        : "+x"(halves.raw), "=&x"(products)
        : "x"(x.raw), "x"(w.raw));
    return halves;
  }

  // The totals stay in memory, as the halves take all the registers.
  static HWY_INLINE void AddHalvesTo(Sum& total, Sum halves, Sum multiples) {
    asm("vpmaddwd %2, %1, %1\n\tvpaddd %0, %1, %1\n\tvmovdqu %1, %0"
        : "+m"(total.raw), "+x"(halves.raw)
        : "x"(multiples.raw));
  }
};
using PlainInt8 = Int8InHalves;
#else
using PlainInt8 = Int8<false>;
#endif

}  // namespace salvo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
