// Sets of squares as 64-bit words, and the ways to flip them.
#pragma once

#include <bit>
#include <cstdint>

#include "chess/types.h"

namespace chess {

// A set of squares: bit s stands for square s.
using Bitboard = uint64_t;

inline constexpr Bitboard kAllSquares = ~Bitboard{0};
inline constexpr Bitboard kDarkSquares = 0xaa55aa55aa55aa55;

constexpr Bitboard Bit(Square square) { return Bitboard{1} << square; }
constexpr Bitboard FileMask(int file) { return Bitboard{0x0101010101010101} << file; }
constexpr Bitboard RankMask(int rank) { return Bitboard{0xff} << 8 * rank; }

constexpr bool Contains(Bitboard set, Square square) { return (set >> square & 1) != 0; }
constexpr bool HasSeveral(Bitboard set) { return (set & (set - 1)) != 0; }
constexpr int Count(Bitboard set) { return std::popcount(set); }
constexpr Square Lowest(Bitboard set) { return std::countr_zero(set); }
constexpr Square Highest(Bitboard set) { return 63 - std::countl_zero(set); }

constexpr Bitboard Shift(Bitboard set, int step) { return step > 0 ? set << step : set >> -step; }

// rank -> 7 - rank
constexpr Bitboard FlipRanks(Bitboard set) { return __builtin_bswap64(set); }

// Exchanges each square of `low` with the one `distance` above it.
constexpr Bitboard SwapSquares(Bitboard set, Bitboard low, int distance) {
  const Bitboard differing = (set ^ set >> distance) & low;
  return set ^ differing ^ differing << distance;
}

// file -> 7 - file
constexpr Bitboard FlipFiles(Bitboard set) {
  set = SwapSquares(set, 0x5555555555555555, 1);
  set = SwapSquares(set, 0x3333333333333333, 2);
  return SwapSquares(set, 0x0f0f0f0f0f0f0f0f, 4);
}

// (rank, file) -> (7 - file, 7 - rank)
constexpr Bitboard FlipAntiDiagonal(Bitboard set) {
  set = SwapSquares(set, 0x0055005500550055, 9);
  set = SwapSquares(set, 0x0000333300003333, 18);
  return SwapSquares(set, 0x000000000f0f0f0f, 36);
}

// Makes a set iterable, lowest square first: `for (Square square : Squares(set))`.
class Squares {
 public:
  constexpr explicit Squares(Bitboard set) : set_(set) {}

  constexpr Squares begin() const { return *this; }
  static constexpr Squares end() { return Squares(0); }
  constexpr Square operator*() const { return Lowest(set_); }
  constexpr void operator++() { set_ &= set_ - 1; }
  friend constexpr bool operator==(Squares, Squares) = default;

 private:
  Bitboard set_;
};

}  // namespace chess
