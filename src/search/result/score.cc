#include "search/result/score.h"

#include <algorithm>
#include <cmath>

namespace salvo {
namespace {

// Every constant in this file is lc0's, so that a score means what its users are used to.

// Scaled so that 100 is an even chance of winning. The fit breaks down for lopsided positions.
double WdlMu(double q, double d, bool has_wdl) {
  const double fallback = 45 * std::tan(1.56728071628 * q);
  const double win = (1 + q - d) / 2;
  const double loss = (1 - q - d) / 2;
  if (!has_wdl || std::min({win, d, loss}) <= 0.0001 || std::abs(q) + d >= 0.996) return fallback;
  const double a = std::log(1 / loss - 1);
  const double b = std::log(1 / win - 1);
  const double score = 100 * (a - b) / (a + b);
  return std::abs(score) < 100 || std::abs(fallback) < std::abs(score) ? score : fallback;
}

double Score(double q, double d, ScoreType type, bool has_wdl) {
  switch (type) {
    case ScoreType::kCentipawn:
    case ScoreType::kCentipawnWithDrawScore:
      return 90 * std::tan(1.5637541897 * q);
    case ScoreType::kCentipawn2019:
      return 295 * q / (1 - 0.976953126 * std::pow(q, 14));
    case ScoreType::kCentipawn2018:
      return 290.680623072 * std::tan(1.548090806 * q);
    case ScoreType::kWinPercentage:
      return 5000 * q + 5000;
    case ScoreType::kQ:
    case ScoreType::kWinLessLoss:
      return 10000 * q;
    case ScoreType::kWdlMu:
      break;
  }
  return WdlMu(q, d, has_wdl);
}

}  // namespace

std::vector<std::string> ScoreTypeNames() {
  return {"centipawn",
          "centipawn_with_drawscore",
          "centipawn_2019",
          "centipawn_2018",
          "win_percentage",
          "Q",
          "W-L",
          "WDL_mu"};
}

int Centipawns(Value value, ScoreType type, bool has_wdl, float draw_score) {
  const bool counts_draws = type == ScoreType::kCentipawnWithDrawScore || type == ScoreType::kQ;
  const float q = std::clamp(value.q() + (counts_draws ? draw_score * value.d() : 0), -1.0f, 1.0f);
  return static_cast<int>(Score(q, value.d(), type, has_wdl));
}

std::array<int, 3> PerMille(Value value) {
  const auto per_mille = [&](float q, int max) {
    return std::clamp(static_cast<int>(std::lround(500 * (1 + q - value.d()))), 0, max);
  };
  const int win = per_mille(value.q(), 1000);
  const int loss = per_mille(-value.q(), 1000 - win);
  return {win, 1000 - win - loss, loss};
}

}  // namespace salvo
