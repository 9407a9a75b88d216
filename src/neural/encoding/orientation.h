#pragma once

#include "chess/bitboard.h"

namespace salvo {

// How the board is turned before a network sees it.
struct Orientation {
  // The steps of lc0's canonical transform, which are taken in this order.
  static constexpr int kFlipFiles = 1;
  static constexpr int kFlipRanks = 2;
  static constexpr int kFlipDiagonal = 4;

  constexpr chess::Bitboard Turn(chess::Bitboard set) const {
    if (black_to_move != ((transform & kFlipRanks) != 0)) set = chess::FlipRanks(set);
    if (transform & kFlipFiles) set = chess::FlipFiles(set);
    return transform & kFlipDiagonal ? chess::FlipAntiDiagonal(set) : set;
  }

  constexpr chess::Square TurnSquare(chess::Square square) const {
    square ^= (black_to_move != ((transform & kFlipRanks) != 0) ? 56 : 0) |
              (transform & kFlipFiles ? 7 : 0);
    if (!(transform & kFlipDiagonal)) return square;
    return chess::MakeSquare(7 - chess::RankOf(square), 7 - chess::FileOf(square));
  }

  bool black_to_move = false;  // The side to move always plays up the board.
  int transform = 0;
};

}  // namespace salvo
