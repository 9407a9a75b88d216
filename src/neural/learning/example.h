#pragma once

#include <array>
#include <cstdint>

#include "neural/query.h"

namespace salvo {

// A position and what a network should say of it.
struct Example {
  static constexpr float kWholeShare = 65535;

  Planes planes;
  int move_count;
  uint16_t policy_indices[kMaxMoves];
  uint16_t shares[kMaxMoves];  // Of each of those moves.
  float q;
  float d;
  float plies_left;  // Negative if unknown.
};

}  // namespace salvo
