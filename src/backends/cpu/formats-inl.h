#if defined(SALVO_CPU_FORMATS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SALVO_CPU_FORMATS_INL_H
#undef SALVO_CPU_FORMATS_INL_H
#else
#define SALVO_CPU_FORMATS_INL_H
#endif

#include "backends/cpu/vector-inl.h"

// The number formats of the matrix products. Each says how many channels share a 32-bit word, and
// how two vectors of words are multiplied and summed. The dot-product instructions are written in
// assembly, which spares compiling every kernel again for each processor that has one.
HWY_BEFORE_NAMESPACE();
namespace salvo::cpu::HWY_NAMESPACE {

inline constexpr bool kOnX86 = HWY_ARCH_X86 && kLanes > 1 && HWY_TARGET != HWY_EMU128;

struct Fp32 {
  using Sum = Vec;
  static constexpr Precision kPrecision = Precision::kFp32;
  static constexpr size_t kPerWord = 1;
  static constexpr bool kNative = true;
  // Whether an operand can be broadcast from memory within the instruction.
  static constexpr bool kBroadcasts = HWY_TARGET == HWY_AVX3;

  static HWY_INLINE Sum Add(Sum sum, Vec x, Vec w) { return hn::MulAdd(x, w, sum); }
};

template <bool kHasInstruction>
struct Bf16 {
  using Sum = Vec;
  static constexpr Precision kPrecision = Precision::kBf16;
  static constexpr size_t kPerWord = 2;
  static constexpr bool kNative = kHasInstruction;
  static constexpr bool kBroadcasts = false;

  static HWY_INLINE Sum Add(Sum sum, Vec x, Vec w) {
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
HWY_INLINE IntVec AddProductsOfParts(IntVec sum, Vec x, Vec w) {
  Repeat<32 / kBits>([&](auto index) HWY_ATTR {
    const auto part = [](Vec word) HWY_ATTR {
      constexpr int kAbove = kBits * decltype(index)::value;
      return hn::ShiftRight<32 - kBits>(hn::ShiftLeft<kAbove>(AsInts(word)));
    };
    sum += part(x) * part(w);
  });
  return sum;
}

template <bool kHasVnni>
struct Int16 {
  using Sum = IntVec;
  static constexpr Precision kPrecision = Precision::kInt16;
  static constexpr size_t kPerWord = 2;
  static constexpr bool kNative = kOnX86;
  static constexpr bool kBroadcasts = false;

  static HWY_INLINE Sum Add(Sum sum, Vec x, Vec w) {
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

template <bool kHasInstruction>
struct Int8 {
  using Sum = IntVec;
  static constexpr Precision kPrecision = Precision::kInt8;
  static constexpr size_t kPerWord = 4;
  static constexpr bool kNative = kHasInstruction;
  static constexpr bool kBroadcasts = false;
  // VNNI takes unsigned inputs and signed weights.
  static constexpr float kLowestInput = kHasInstruction && kOnX86 ? 0 : -128;

  static HWY_INLINE Sum Add(Sum sum, Vec x, Vec w) {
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

}  // namespace salvo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
