#pragma once

#include <array>
#include <cstdint>

namespace salvo {

inline constexpr int kSquares = 64;
inline constexpr int kInputPlanes = 112;
// The first planes show the present position and the seven before it.
inline constexpr int kPlanesPerPly = 13;
inline constexpr int kHistoryPlanes = 8 * kPlanesPerPly;
inline constexpr int kCastlingPlane = 104;
inline constexpr int kEnPassantPlane = 108;  // Or the side to move, by the input format.
inline constexpr int kClockPlane = 109;

// A network's input, packed. Bit s of a mask says that the plane is non-zero on square s.
struct Planes {
  float ValueOf(int plane) const { return plane == kClockPlane ? clock : 1.0f; }

  std::array<uint64_t, kInputPlanes> masks;
  float clock;
};

}  // namespace salvo
