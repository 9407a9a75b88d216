#include "search/rules/bare_king.h"

#include <algorithm>
#include <cstdlib>

namespace salvo {
namespace {

using chess::Bitboard;
using chess::FileOf;
using chess::RankOf;
using chess::Square;

int StepsBetween(Square a, Square b) {
  return std::abs(FileOf(a) - FileOf(b)) + std::abs(RankOf(a) - RankOf(b));
}

// How many squares the king could walk to if the other side stood still.
int ReachableSquares(const chess::Position& position, chess::Color bare) {
  const Bitboard blockers = position.pieces(Opponent(bare));
  Bitboard tried = position.pieces(bare);
  int count = 0;
  for (Bitboard open = tried; open != 0; ++count) {
    const Bitboard steps = chess::KingAttacks(chess::Lowest(open)) & ~tried;
    open &= open - 1;
    tried |= steps;
    for (const Square square : chess::Squares(steps)) {
      if (!position.AttackersOf(square, Opponent(bare), blockers)) open |= chess::Bit(square);
    }
  }
  return count;
}

}  // namespace

std::optional<Value> BareKingValue(const chess::Position& position) {
  const chess::Color bare =
      chess::HasSeveral(position.pieces(chess::kWhite)) ? chess::kBlack : chess::kWhite;
  if (chess::HasSeveral(position.pieces(bare))) return std::nullopt;
  const Bitboard bishops = position.pieces(chess::kBishop);
  const bool dark = (bishops & chess::kDarkSquares) != 0;
  const bool light = (bishops & ~chess::kDarkSquares) != 0;
  const bool any_corner = position.straight_sliders() || (dark && light);
  if (!any_corner && !(bishops && position.pieces(chess::kKnight))) return std::nullopt;

  const Square king = position.king(bare);
  for (const Square prey : chess::Squares(chess::KingAttacks(king) & position.occupied())) {
    const bool hangs = !position.AttackersOf(prey, Opponent(bare), position.pieces(Opponent(bare)));
    if (hangs && position.side_to_move() == bare) return Value(0, 1, 0);
  }
  const int to_dark_corner = std::min(StepsBetween(king, 0), StepsBetween(king, 63));
  const int to_light_corner = std::min(StepsBetween(king, 7), StepsBetween(king, 56));
  // A bishop and a knight mate only in a corner of the bishop's colour.
  const int to_corner = any_corner ? std::min(to_dark_corner, to_light_corner)
                                   : 2 * (dark ? to_dark_corner : to_light_corner);
  // The weights say what matters most: the corner, then the kings' distance, then the cage.
  const int plies = 3 * to_corner + 2 * StepsBetween(king, position.king(Opponent(bare))) +
                    ReachableSquares(position, bare) / 2;
  // Short of certainty, which is for proofs.
  constexpr float kWon = 0.99f;
  return Value(position.side_to_move() == bare ? -kWon : kWon, 1 - kWon, static_cast<float>(plies));
}

}  // namespace salvo
