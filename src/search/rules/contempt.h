// Contempt and the calibration of the draw rate.
#pragma once

#include <optional>

#include "neural/evaluation.h"
#include "search/options/search_options.h"

namespace salvo {

// The Elo edge that a Contempt option gives against the opponent, or nothing if it is malformed.
std::optional<float> ContemptAgainst(const ContemptOptions& options);

// Adapts a network's win, draw and loss to the players' strength, by lc0's model: the game's
// outcome is a logistic variable that wins above 1 and loses below -1. Calibration scales its
// spread, and an edge in strength moves its centre, the more so the wider the spread.
class Contempt {
 public:
  Contempt() = default;
  // `favoured` is nobody where only the calibration applies.
  Contempt(const ContemptOptions& options, std::optional<chess::Color> favoured);

  // Differs between any two that give different values, and is 0 for one that changes none.
  uint64_t fingerprint() const;

  Value Applied(Value value, chess::Color side) const;
  // Takes the edge out again, as far as the options ask, and leaves the calibration.
  Value Shown(Value value, chess::Color side) const;

 private:
  float Shift(float spread, chess::Color side) const;

  float spread_ratio_ = 1;
  float white_shift_ = 0;
  float max_spread_ = 0;
  float objectivity_ = 0;
};

}  // namespace salvo
