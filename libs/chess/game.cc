#include "chess/game.h"

#include <algorithm>

#include "chess/movegen.h"

namespace chess {

Ending EndingOf(const Position& position, int legal_moves) {
  if (legal_moves == 0) return position.InCheck() ? Ending::kCheckmate : Ending::kStalemate;
  if (position.IsDead()) return Ending::kDeadPosition;
  return position.halfmove_clock() >= kFiftyMovePlies ? Ending::kFiftyMoves : Ending::kNone;
}

void Game::Play(Move move) {
  // By the seventy-five-move rule no game has more reversible plies in a row than this.
  constexpr int kLongestCycle = 150;
  // Each side must move away and back.
  constexpr int kShortestCycle = 4;
  plies_.push_back({position()});
  Ply& now = plies_.back();
  now.position.Play(move);
  const int reach = std::min({now.position.halfmove_clock(), length(), kLongestCycle});
  for (int back = kShortestCycle; back <= reach; back += 2) {
    if (const Ply& then = plies_[length() - back]; then.position.key() == now.position.key()) {
      now.repetitions = then.repetitions + 1;
      now.cycle = back;
      return;
    }
  }
}

Ending Game::ending() const {
  const Ending ending = EndingOf(position(), CountLegalMoves(position()));
  return ending == Ending::kNone && current().repetitions >= 2 ? Ending::kThreefoldRepetition
                                                               : ending;
}

}  // namespace chess
