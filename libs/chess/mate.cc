#include "chess/mate.h"

#include "chess/movegen.h"

namespace chess {

Move FindMateInOne(const Position& position, std::span<const Move> moves) {
  const Color us = position.side_to_move();
  const Square king = position.king(Opponent(us));
  const Bitboard ours = position.pieces(us);
  const Bitboard diagonals = BishopAttacks(king, position.occupied());
  const Bitboard lines = RookAttacks(king, position.occupied());
  const Bitboard jumps = KnightAttacks(king);
  const Bitboard pawn_checks = PawnAttacks(Opponent(us), Bit(king));
  // Our pieces that alone stand between one of our sliders and the king.
  Bitboard screens = 0;
  const Bitboard sliders = (BishopAttacks(king, 0) & position.diagonal_sliders()) |
                           (RookAttacks(king, 0) & position.straight_sliders());
  for (const Square slider : Squares(sliders & ours)) {
    const Bitboard between = Between(king, slider) & position.occupied();
    if (!HasSeveral(between)) screens |= between;
  }

  for (const Move move : moves) {
    const Bitboard from = Bit(move.from());
    const Bitboard to = Bit(move.to());
    // The pieces that might give check by a move to this square. Other kinds of move are too rare
    // to be worth ruling out.
    const Bitboard checkers = (to & diagonals ? position.diagonal_sliders() : 0) |
                              (to & lines ? position.straight_sliders() : 0) |
                              (to & jumps ? position.pieces(kKnight) : 0) |
                              (to & pawn_checks ? position.pieces(kPawn) : 0) | screens;
    if (!(from & checkers) && move.kind() == Move::kPlain) continue;
    const Position next = position.After(move);
    if (next.InCheck() && CountLegalMoves(next) == 0) return move;
  }
  return {};
}

}  // namespace chess
