#pragma once

#include <optional>

#include "chess/game.h"
#include "neural/encoding/orientation.h"
#include "neural/encoding/planes.h"

namespace salvo {

// One of lc0's ways to turn a game into planes.
struct InputFormat {
  static std::optional<InputFormat> FromNumber(int number);

  int number = 1;
  bool castling_by_rook = false;  // Marks the rooks instead of filling a plane for each right.
  bool canonical = false;         // Turns the board, and drops history that cannot recur.
  bool clock_in_hundreds = false;
  bool repetitions_only = false;  // Of earlier positions, keeps those that were repetitions.
  bool shows_color = false;       // For canonical formats; the others always do.
};

// Whether to invent history from before a game's first position. kFenOnly does so unless the game
// began from the standard start.
enum class HistoryFill { kNo, kFenOnly, kAlways };

Orientation OrientationOf(const chess::Position& position, const InputFormat& format);

// True if the position at that ply had occurred before, with the same en passant flag.
bool IsRepetitionForNetwork(const chess::Game& game, int ply);

// Returns the orientation that the game's next moves must be indexed with.
Orientation EncodePlanes(const chess::Game& game, const InputFormat& format, HistoryFill fill,
                         Planes& planes);

}  // namespace salvo
