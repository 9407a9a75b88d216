// How narrow numbers lie in 32-bit words. A word takes the same lane of consecutive vectors, which
// needs no shuffling, so an encoded block is one vector of words.
#if defined(SALVO_CPU_WORDS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SALVO_CPU_WORDS_INL_H
#undef SALVO_CPU_WORDS_INL_H
#else
#define SALVO_CPU_WORDS_INL_H
#endif

#include "backends/cpu/arithmetic/formats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace salvo::cpu::HWY_NAMESPACE {

template <typename Format>
size_t EncodedBlocks(size_t blocks) {
  return (2 * blocks + Format::kPerWord - 1) / Format::kPerWord;
}

// A line of a panel is a word for each output. Each encoded block has a line for each of its words,
// after one that its sums start from if they are in halves. Then come each output's step and, for
// int8, the sum of its weights; or, if words are paired, the sum of their products.
template <typename Format>
size_t LinesOfPanel(size_t encoded_blocks) {
  return encoded_blocks * (kLanes + Format::kSumsInHalves) + 2;
}

template <typename Format>
size_t PanelSize(size_t in_blocks) {
  return LinesOfPanel<Format>(EncodedBlocks<Format>(in_blocks)) * kBlock;
}

// From one block of a group of encoded rows to the next.
inline constexpr size_t kEncodedStride = kGroupRows * kLanes;

// They follow the words of all the groups.
inline float* PlaceOfScales(float* words, size_t rows, size_t encoded_blocks) {
  return words + hwy::DivCeil(rows, kGroupRows) * encoded_blocks * kEncodedStride;
}

// Keeps scales finite for a row or channel of zeros.
inline constexpr float kTiny = 1e-24f;

// x * scale + zero, as integers in the low bits. The high ones are those of kRoundingShift.
HWY_INLINE IntVec Rounded(Vec x, Vec scale, float zero = 0) {
  return AsInts(hn::MulAdd(x, scale, Splat(kRoundingShift + zero)));
}

// `part(i)` has the numbers for place i of the words in its low bits.
template <typename Format>
HWY_INLINE Vec Words(const auto& part) {
  constexpr int kBits = 32 / Format::kPerWord;
  IntVec words = Ints(0);
  Repeat<Format::kPerWord>([&](auto index) HWY_ATTR {
    IntVec bits = part(index);
    if (index + 1 < Format::kPerWord) bits = hn::And(bits, Ints((1 << kBits) - 1));
    words = hn::Or(words, hn::ShiftLeft<kBits* decltype(index)::value>(bits));
  });
  return AsFloats(words);
}

}  // namespace salvo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
