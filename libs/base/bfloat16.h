// Conversions for bfloat16, which is the upper half of a float.
#pragma once

#include <bit>
#include <cstdint>

namespace salvo {

// To the nearest, or the even one of two. NaN stays NaN.
inline uint16_t ToBfloat16(float x) {
  const auto bits = std::bit_cast<uint32_t>(x);
  return (bits & 0x7fffffff) > 0x7f800000 ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

inline float FromBfloat16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

}  // namespace salvo
