// A network's input: 112 planes of 64 squares, packed as bits.
#pragma once

#include <array>
#include <cstdint>

namespace salvo {

inline constexpr int kSquares = 64;
inline constexpr int kInputPlanes = 112;
// The first planes show the present position and the seven before it. Each has our pieces by type,
// then theirs, then whether it was a repetition.
inline constexpr int kPiecePlanes = 12;
inline constexpr int kPlanesPerPly = kPiecePlanes + 1;
inline constexpr int kHistorySlots = 8;
inline constexpr int kHistoryPlanes = kHistorySlots * kPlanesPerPly;
inline constexpr int kCastlingPlane = 104;   // The first of four.
inline constexpr int kEnPassantPlane = 108;  // Or the side to move, by the input format.
inline constexpr int kClockPlane = 109;
inline constexpr int kColorPlane = 110;
inline constexpr int kOnesPlane = 111;  // Lets a convolution find the edge of the board.

constexpr uint64_t FullIf(bool condition) { return condition ? ~uint64_t{0} : 0; }

// Bit s of a mask says that the plane is non-zero on square s.
struct Planes {
  float ValueOf(int plane) const { return plane == kClockPlane ? clock : 1.0f; }

  std::array<uint64_t, kInputPlanes> masks;
  float clock;
};

}  // namespace salvo
