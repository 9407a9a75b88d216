// A game with what the search found in each of its positions, and which moves were mistakes.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "chess/pgn.h"
#include "neural/evaluation.h"

namespace salvo {

// What the search found in a position, for White.
struct Verdict {
  // As in "0.31", "#-2", or "#0" once the game is over.
  std::string Score() const;

  Value value;
  int centipawns = 0;
  std::optional<int> mate;  // In moves.
  int64_t nodes = 0;
  std::vector<chess::Move> line;  // Empty if there is no legal move.
};

struct Mistake {
  const char* name;
  const char* glyph;
  const char* suffix;
  float least_loss;  // Of the expected score, as a share of a point.
};

// The worst first. The losses are those at which Lichess gives the same marks.
inline constexpr std::array<Mistake, 3> kMistakes{{{"Blunder", "$4", "??", 0.15f},
                                                   {"Mistake", "$2", "?", 0.1f},
                                                   {"Inaccuracy", "$6", "?!", 0.05f}}};

struct AnalysedGame {
  explicit AnalysedGame(chess::PgnGame game);

  bool is_finished() const { return verdicts.size() == positions.size(); }
  // Null if the move was the search's choice, or lost little. The positions before and after it
  // must have their verdicts.
  const Mistake* MistakeAt(size_t move) const;

  chess::PgnGame pgn;
  // The start, and then after each move.
  std::vector<chess::Position> positions;
  // For each position or, if the analysis was interrupted, for the first few.
  std::vector<Verdict> verdicts;
};

}  // namespace salvo
