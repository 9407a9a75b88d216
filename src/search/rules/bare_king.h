// Help with mating a bare king.
#pragma once

#include <optional>

#include "chess/position.h"
#include "neural/evaluation.h"

namespace salvo {

// If a bare king faces pieces that can force mate: a win whose plies left fall as the king is
// driven to a corner. Networks rate all such positions alike, and so shuffle until the game is
// drawn.
std::optional<Value> BareKingValue(const chess::Position& position);

}  // namespace salvo
