// Which games, and which of their moves, become training data.
#pragma once

#include <optional>
#include <string>

#include "chess/pgn.h"
#include "options/option_set.h"

namespace salvo {

struct GameFilter {
  friend bool operator==(const GameFilter&, const GameFilter&) = default;
  // By the tags alone, so that the moves of other games need not be parsed.
  bool TakesGame(const chess::PgnGame& game) const;
  // For each move of a game that it takes, or for the one position of a game without moves.
  std::vector<bool> TakenMoves(const chess::PgnGame& game) const;

  int min_rating = 0;
  int max_rating = 0;         // 0 for no limit.
  std::string player;         // Empty for everyone.
  std::string time_controls;  // Such as "blitz,600+5". Empty for all.
  int skipped_plies = 0;
  float min_clock_seconds = 0;
};

void DeclareFilterFlags(OptionSet& flags, GameFilter& filter);

// Nothing if the tag is missing or is not a number.
std::optional<int> RatingOf(const chess::PgnGame& game, chess::Color color);

}  // namespace salvo
