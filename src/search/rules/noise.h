// Dirichlet noise in the root's priors, which makes self-play try moves that the network would not.
#pragma once

#include <random>
#include <span>
#include <vector>

#include "search/rules/root.h"

namespace salvo {

// `epsilon` is the noise's share, and a higher `alpha` spreads it more evenly.
inline void AddDirichletNoise(std::span<RootMove> moves, float epsilon, float alpha,
                              std::mt19937& random) {
  if (epsilon == 0 || alpha == 0) return;
  std::gamma_distribution<double> gamma(alpha);
  std::vector<double> noise(moves.size());
  double total = 0;
  for (double& share : noise) {
    share = gamma(random);
    total += share;
  }
  for (size_t i = 0; total > 0 && i < moves.size(); ++i) {
    moves[i].prior += epsilon * (static_cast<float>(noise[i] / total) - moves[i].prior);
  }
}

}  // namespace salvo
