// Finds a mate in one without playing every move.
#pragma once

#include <span>

#include "chess/position.h"

namespace chess {

// One of the legal `moves` that mates, or the null move.
Move FindMateInOne(const Position& position, std::span<const Move> moves);

}  // namespace chess
