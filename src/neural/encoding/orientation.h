// How the board is turned before a network sees it.
#pragma once

#include "chess/bitboard.h"

namespace salvo {

struct Orientation {
  // The steps of lc0's canonical transform, which are taken in this order.
  static constexpr int kFlipFiles = 1;
  static constexpr int kFlipRanks = 2;
  static constexpr int kFlipDiagonal = 4;

  // Flipping once for Black and once for the transform comes to nothing.
  constexpr bool flips_ranks() const { return black_to_move != ((transform & kFlipRanks) != 0); }

  constexpr chess::Bitboard Turn(chess::Bitboard set) const {
    if (flips_ranks()) set = chess::FlipRanks(set);
    if (transform & kFlipFiles) set = chess::FlipFiles(set);
    return transform & kFlipDiagonal ? chess::FlipAntiDiagonal(set) : set;
  }

  constexpr chess::Square TurnSquare(chess::Square square) const {
    constexpr int kRankBits = 0b111'000;
    constexpr int kFileBits = 0b000'111;
    square ^= (flips_ranks() ? kRankBits : 0) | (transform & kFlipFiles ? kFileBits : 0);
    if (!(transform & kFlipDiagonal)) return square;
    return chess::MakeSquare(7 - chess::RankOf(square), 7 - chess::FileOf(square));
  }

  bool black_to_move = false;  // The side to move always plays up the board.
  int transform = 0;
};

}  // namespace salvo
