#pragma once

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
  float loss;  // The least, as a share of a point.
};

struct AnalysedGame {
  explicit AnalysedGame(chess::PgnGame game);

  // Null if the move was the search's choice, or lost little.
  const Mistake* MistakeAt(size_t move) const;

  chess::PgnGame pgn;
  // The start, and then after each move.
  std::vector<chess::Position> positions;
  std::vector<Verdict> verdicts;
};

// With the evaluations, and a better line for each mistake. The game's own annotations stay.
std::string ToAnnotatedPgn(const AnalysedGame& game);
// An object for each position. Bytes that are not UTF-8 become U+FFFD, here and in the page.
std::string ToJsonLines(const AnalysedGame& game, int number);
// A page that needs no other file.
std::string AnalysisPage(const std::vector<const AnalysedGame*>& games);

}  // namespace salvo
