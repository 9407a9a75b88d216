#include "selfplay/standings.h"

#include <algorithm>
#include <cmath>

namespace salvo {

void Standings::SumOver(Cluster& cluster) {
  for (auto& by_result : results) cluster.Sum(by_result);
  cluster.Sum({&nodes, 1});
  cluster.Sum({&moves, 1});
}

EloEstimate Standings::Elo() const {
  const double least = 0.5 / std::max(games(), 2.0);
  const double mean = std::clamp(score(), least, 1 - least);
  const double variance =
      std::max((count(kWin) + count(kDraw) / 4) / games() - score() * score(), least);
  const double elo_per_score = 400 / std::log(10) / (mean * (1 - mean));
  return {400 * std::log10(mean / (1 - mean)),
          1.96 * std::sqrt(variance / games()) * elo_per_score};
}

std::optional<double> Standings::Likelihood() const {
  const double decisive = count(kWin) + count(kLoss);
  if (decisive == 0) return std::nullopt;
  return (1 + std::erf((count(kWin) - count(kLoss)) / std::sqrt(2 * decisive))) / 2;
}

}  // namespace salvo
