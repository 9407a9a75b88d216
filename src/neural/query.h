// One position on its way to a backend, and what comes back. Both are plain data that a device can
// read and write in place.
#pragma once

#include <array>
#include <cstdint>
#include <numeric>

#include "graph/activation.h"
#include "neural/encoding/planes.h"

namespace salvo {

// No game reaches a position with more than 218 moves.
inline constexpr int kMaxMoves = 255;
// lc0 numbers every move that the side playing up the board could ever make.
inline constexpr int kPolicySize = 1858;

struct Query {
  Planes planes;
  int move_count;
  std::array<uint16_t, kMaxMoves> policy_indices;
};

// From the side to move's point of view.
struct Answer {
  // Sets q and d from a graph's value output: the logits of a win, a draw and a loss, or just one.
  SALVO_ANYWHERE void SetValue(const float* value, bool is_wdl) {
    q = is_wdl ? 0 : tanhf(value[0]);
    d = 0;
    if (!is_wdl) return;
    const float top = fmaxf(value[0], fmaxf(value[1], value[2]));
    const float win = expf(value[0] - top), draw = expf(value[1] - top),
                loss = expf(value[2] - top);
    q = (win - loss) / (win + draw + loss);
    d = draw / (win + draw + loss);
  }

  // Of the numbers that the query asked for.
  bool IsFinite(int move_count) const {
    return std::isfinite(std::accumulate(logits.begin(), logits.begin() + move_count, q + d + m));
  }

  float q;                              // Win less loss probability.
  float d;                              // Draw probability.
  float m;                              // Plies left.
  std::array<float, kMaxMoves> logits;  // One for each of the query's policy indices.
};

}  // namespace salvo
