// A game as the rules see it: its positions, their repetitions, and how it ends.
#pragma once

#include <cstdint>
#include <vector>

#include "base/assert.h"
#include "chess/position.h"

namespace chess {

enum class Ending : uint8_t {
  kNone,
  kCheckmate,
  kStalemate,
  kDeadPosition,
  kFiftyMoves,
  kThreefoldRepetition,
};

// How a game ends in a position with that many legal moves, repetition aside.
Ending EndingOf(const Position& position, int legal_moves);

// A start position and every position reached from it.
class Game {
 public:
  struct Ply {
    Position position;
    // How often the position has occurred before, and how many plies ago it last did (or 0).
    int repetitions = 0;
    int cycle = 0;
  };

  explicit Game(const Position& start) : plies_{{start}} {}

  // `move` must be legal.
  void Play(Move move);
  void Undo() {
    SALVO_ASSERT(length() > 0);
    plies_.pop_back();
  }

  // The number of moves played.
  int length() const { return static_cast<int>(plies_.size()) - 1; }
  // Index 0 is the start and length() the present.
  const Ply& ply(int index) const { return plies_[index]; }
  const Ply& current() const { return plies_.back(); }
  const Position& position() const { return plies_.back().position; }

  // Counts the draws that a player may claim as endings.
  Ending ending() const;

 private:
  std::vector<Ply> plies_;
};

}  // namespace chess
