// Turns a game into the planes that an lc0 network expects.
#pragma once

#include "chess/game.h"
#include "neural/encoding/input_format.h"
#include "neural/encoding/orientation.h"
#include "neural/encoding/planes.h"

namespace salvo {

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
