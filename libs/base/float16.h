// IEEE 754's 16-bit floats, for files and runtimes that hold them.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace salvo {

// Infinity gives NaN.
inline float FromFloat16(uint16_t bits) {
  constexpr uint32_t kExponentMask = 0x7c00;
  if ((bits & kExponentMask) == kExponentMask) return NAN;
  // Scaling by the difference of the exponent biases handles subnormals too.
  const float magnitude = std::bit_cast<float>((bits & 0x7fffU) << 13) * 0x1p112f;
  return bits & 0x8000 ? -magnitude : magnitude;
}

inline constexpr float kLargestFloat16 = 65504;

// Rounds to the nearest, and stops at the largest finite number.
inline uint16_t ToFloat16(float value) {
  constexpr float kSmallestNormal = 0x1p-14f;
  const float magnitude = std::fmin(std::abs(value), kLargestFloat16);
  const uint32_t sign = std::signbit(value) ? 0x8000 : 0;
  if (magnitude < kSmallestNormal) return sign | std::lrint(magnitude * 0x1p24f);
  const auto bits = std::bit_cast<uint32_t>(magnitude * 0x1p-112f);
  return sign | (bits + 0xfff + (bits >> 13 & 1)) >> 13;
}

}  // namespace salvo
