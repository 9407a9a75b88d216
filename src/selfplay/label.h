// Labels: the policy and the value that a network is to learn for a position.
#pragma once

#include <cmath>
#include <utility>
#include <vector>

#include "chess/types.h"
#include "lczero/training_record.h"
#include "search/result/report.h"

namespace salvo {

// What a teacher says of a position, for the side to move.
struct Label {
  std::vector<std::pair<chess::Move, float>> weights;  // Of some legal moves, in any unit.
  chess::Move best_move{};
  lczero::Estimate best;
  // Only a search of our own tells these apart from `best`.
  std::optional<lczero::Estimate> root = {};
  std::optional<lczero::Estimate> played = {};
  lczero::Estimate network{NAN, NAN, NAN};
  bool proven = false;
  int64_t visits = 0;
  float policy_divergence = 0;
};

// The weights are the visits, or the priors if there are none. A proof ends the visits to its move,
// so the quickest proven wins take all the weight.
Label LabelOf(const Report& report, chess::Move played, float policy_temperature);

// 100 centipawns are an even chance to win. The curve is much flatter than the results of engines
// would make it, so that more material still counts in a won position.
lczero::Estimate EstimateOf(double centipawns);

}  // namespace salvo
