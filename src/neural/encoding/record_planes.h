// Converts between a network's input and the form in which training records store it.
#pragma once

#include "chess/game.h"
#include "lczero/training_record.h"
#include "neural/encoding/encoder.h"

namespace salvo {

// Fills in all that follows from the game's moves, with a probability of 0 for each legal one.
// Returns the orientation that moves are indexed with.
Orientation DescribePosition(const chess::Game& game, const InputFormat& format, HistoryFill fill,
                             lczero::TrainingRecord& record);

Planes PlanesOf(const lczero::TrainingRecord& record, const InputFormat& format);

}  // namespace salvo
