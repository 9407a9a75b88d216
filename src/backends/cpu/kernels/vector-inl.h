// The vector types and helpers of all kernels. Every -inl.h file is compiled once for each
// instruction set, so none can have `#pragma once`. Those that a source file reaches more than once
// have Highway's guard instead.
#if defined(SALVO_CPU_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SALVO_CPU_VECTOR_INL_H
#undef SALVO_CPU_VECTOR_INL_H
#else
#define SALVO_CPU_VECTOR_INL_H
#endif

#include <hwy/highway.h>

#include "backends/cpu/arithmetic/arithmetic.h"

HWY_BEFORE_NAMESPACE();
namespace salvo::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::ScalableTag<float> kFloats;
inline constexpr hn::ScalableTag<int32_t> kInts;
using Vec = hn::Vec<hn::ScalableTag<float>>;
using IntVec = hn::Vec<hn::ScalableTag<int32_t>>;

inline constexpr size_t kLanes = hn::MaxLanes(kFloats);
inline constexpr size_t kBlock = 2 * kLanes;
inline constexpr size_t kCacheLine = 16;  // In floats.
inline constexpr size_t kRegisters = HWY_ARCH_X86 && HWY_TARGET != HWY_AVX3 ? 16 : 32;
// Instrumenting unrolled loops takes minutes, and finds nothing more.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool kSanitized = true;
#else
inline constexpr bool kSanitized = false;
#endif

// An unrolled loop whose index is a constant.
template <size_t... kIndices, typename Body>
HWY_INLINE void ForEach(const Body& body) {
  (body(std::integral_constant<size_t, kIndices>()), ...);
}

template <size_t kCount, typename Body>
HWY_INLINE void Repeat(const Body& body) {
  if constexpr (kCount > 0) {
    Repeat<kCount - 1>(body);
    body(std::integral_constant<size_t, kCount - 1>());
  }
}

HWY_INLINE Vec Load(const float* from) { return hn::LoadU(kFloats, from); }
HWY_INLINE void Store(Vec value, float* to) { hn::StoreU(value, kFloats, to); }
HWY_INLINE Vec Splat(float value) { return hn::Set(kFloats, value); }

// Into the second-level cache.
HWY_INLINE void Prefetch(const float* address) { __builtin_prefetch(address, 0, 2); }

HWY_INLINE IntVec Ints(int32_t value) { return hn::Set(kInts, value); }
HWY_INLINE IntVec AsInts(Vec bits) { return hn::BitCast(kInts, bits); }
HWY_INLINE Vec AsFloats(IntVec bits) { return hn::BitCast(kFloats, bits); }
HWY_INLINE float SumOf(Vec lanes) { return hn::GetLane(hn::SumOfLanes(kFloats, lanes)); }

// Applies a formula of libs/graph to each lane. The compiler turns the loop back into the vector
// instructions that one would write by hand.
HWY_INLINE Vec ForEachLane(Vec x, const auto& formula) {
  HWY_ALIGN float lanes[kLanes];
  Store(x, lanes);
#pragma omp simd
  for (size_t i = 0; i < kLanes; ++i) lanes[i] = formula(lanes[i]);
  return Load(lanes);
}

// Adding this rounds a small number to an integer, and leaves that in the low bits.
inline constexpr float kRoundingShift = 0x1.8p23f;

}  // namespace salvo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
