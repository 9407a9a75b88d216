// Where a network's policy output has each move.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "chess/types.h"
#include "neural/encoding/orientation.h"
#include "neural/query.h"

namespace salvo {

// Writes one index for each move.
void PolicyIndices(std::span<const chess::Move> moves, Orientation orientation, uint16_t* indices);

// The move that each index stands for. Castling and knight promotions appear as plain moves.
const std::array<chess::Move, kPolicySize>& PolicyMoves();

// A convolutional policy head gives a move's logit at its origin, in one of these planes.
inline constexpr int kPolicyPlanes = 73;
int PolicyPlane(chess::Move move);

}  // namespace salvo
