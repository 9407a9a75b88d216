// Positions as Python hands them over: a FEN, which may be followed by "moves e2e4 e7e5 ...".
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/notifier.h"
#include "chess/game.h"

namespace salvo::python {

struct GivenPosition {
  chess::Game game;
  bool chess960;  // The FEN names its rooks by file, so castling is written as taking the rook.
};

class Positions {
 public:
  Positions(std::vector<std::string> texts, Notifier notify)
      : texts_(std::move(texts)), notify_(std::move(notify)) {}

  size_t size() const { return texts_.size(); }
  // Its errors and notices name the position. It has at most kMaxMoves legal moves.
  absl::StatusOr<GivenPosition> Parse(size_t index) const;
  std::string NameOf(size_t index) const;

 private:
  std::vector<std::string> texts_;
  Notifier notify_;
};

}  // namespace salvo::python
