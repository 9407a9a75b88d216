// The squares that each kind of piece attacks.
#pragma once

#include <array>

#include "chess/bitboard.h"

namespace chess {
namespace internal {

// Sliders use kindergarten bitboards: a multiplication gathers the six inner squares of a line
// into an index. The tables take 8 KB, so they stay cached beside a network's activations.
struct AttackTables {
  using BySquare = std::array<Bitboard, 64>;

  BySquare knight;
  BySquare king;
  BySquare diagonal;
  BySquare anti_diagonal;
  std::array<BySquare, 8> along_every_rank;  // [file][blockers]
  std::array<BySquare, 8> along_file_a;      // [rank][blockers]
  std::array<BySquare, 64> between;
};

extern const AttackTables kAttacks;

// The factor moves the squares a2 to a7 into the top six bits.
constexpr int FileABlockers(Bitboard occupied) {
  return static_cast<int>((occupied & FileMask(0)) * 0x0004081020408000 >> 58);
}

// `line` must hold at most one square of each file. The product stacks its squares on the top rank,
// files b to g in the top six bits.
inline Bitboard LineAttacks(Square square, Bitboard occupied, Bitboard line) {
  return kAttacks.along_every_rank[FileOf(square)][(occupied & line) * FileMask(1) >> 58] & line;
}

}  // namespace internal

inline Bitboard KnightAttacks(Square square) { return internal::kAttacks.knight[square]; }
inline Bitboard KingAttacks(Square square) { return internal::kAttacks.king[square]; }

// Pawn attacks towards file a and file h.
constexpr Bitboard WestAttacks(Color color, Bitboard pawns) {
  return Shift(pawns & ~FileMask(0), PawnStep(color) - 1);
}
constexpr Bitboard EastAttacks(Color color, Bitboard pawns) {
  return Shift(pawns & ~FileMask(7), PawnStep(color) + 1);
}
constexpr Bitboard PawnAttacks(Color color, Bitboard pawns) {
  return WestAttacks(color, pawns) | EastAttacks(color, pawns);
}

inline Bitboard BishopAttacks(Square square, Bitboard occupied) {
  return internal::LineAttacks(square, occupied, internal::kAttacks.diagonal[square]) |
         internal::LineAttacks(square, occupied, internal::kAttacks.anti_diagonal[square]);
}

inline Bitboard RookAttacks(Square square, Bitboard occupied) {
  const int file = FileOf(square);
  const int rank = RankOf(square);
  const auto& tables = internal::kAttacks;
  return (tables.along_every_rank[file][occupied >> (8 * rank + 1) & 63] & RankMask(rank)) |
         tables.along_file_a[rank][internal::FileABlockers(occupied >> file)] << file;
}

// The squares strictly between two squares of one line; empty if they share none.
inline Bitboard Between(Square a, Square b) { return internal::kAttacks.between[a][b]; }

}  // namespace chess
