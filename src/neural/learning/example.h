// A position and what a network should say of it, as plain data that a device can read.
#pragma once

#include <array>
#include <cstdint>

#include "neural/query.h"

namespace salvo {

struct Example {
  static constexpr float kWholeShare = 65535;

  Planes planes;
  int move_count;
  uint16_t policy_indices[kMaxMoves];
  uint16_t shares[kMaxMoves];  // Of each of those moves.
  float q;                     // Win less loss probability.
  float d;                     // Draw probability.
  float plies_left;            // Negative if unknown.
};

}  // namespace salvo
