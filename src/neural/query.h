#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "neural/encoding/planes.h"

namespace salvo {

// No game reaches a position with more than 218 moves.
inline constexpr int kMaxMoves = 255;

struct Query {
  Planes planes;
  int move_count;
  std::array<uint16_t, kMaxMoves> policy_indices;
};

// From the side to move's point of view.
struct Answer {
  // Sets q and d from a graph's value output.
  void SetValue(std::span<const float> value_logits);
  // Of the numbers that the query asked for.
  bool IsFinite(int move_count) const;

  float q;                              // Win less loss probability.
  float d;                              // Draw probability.
  float m;                              // Plies left.
  std::array<float, kMaxMoves> logits;  // One for each of the query's policy indices.
};

}  // namespace salvo
