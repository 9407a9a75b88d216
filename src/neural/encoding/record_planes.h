#pragma once

#include "chess/game.h"
#include "lczero/training_record.h"
#include "neural/encoding/encoder.h"

// A network's input as training records store it.
namespace salvo {

// Fills in all that follows from the game's moves, with a probability of 0 for each legal one.
// Returns the orientation that moves are indexed with.
Orientation DescribePosition(const chess::Game& game, const InputFormat& format, HistoryFill fill,
                             lczero::TrainingRecord& record);

Planes PlanesOf(const lczero::TrainingRecord& record, const InputFormat& format);

}  // namespace salvo
