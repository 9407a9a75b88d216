// Values as the centipawns and the per-mille chances that GUIs show.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "neural/evaluation.h"

namespace salvo {

// lc0's meanings of `score cp`.
enum class ScoreType {
  kCentipawn,
  kCentipawnWithDrawScore,
  kCentipawn2019,
  kCentipawn2018,
  kWinPercentage,
  kQ,
  kWinLessLoss,
  kWdlMu,
};

// In the order of the enumerators.
std::vector<std::string> ScoreTypeNames();

int Centipawns(Value value, ScoreType type, bool has_wdl, float draw_score = 0);

// Win, draw and loss, summing to 1000.
std::array<int, 3> PerMille(Value value);

}  // namespace salvo
