// lc0's rule for ending a search once more visits no longer change the distribution of visits.
#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "search/graph/node.h"

namespace salvo {

// Watches how fast the shares of a node's visits still change.
class KldGain {
 public:
  // Once in `interval` visits: their Kullback-Leibler divergence from the last look, for each
  // visit.
  std::optional<double> Look(std::span<const Edge> edges, int interval) {
    double total = 0;
    for (const Edge& edge : edges) total += edge.visits;
    if (total < earlier_total_ + interval) return std::nullopt;
    earlier_.resize(edges.size());
    double divergence = 0;
    for (size_t i = 0; i < edges.size(); ++i) {
      if (earlier_[i] > 0) {
        const double share = earlier_[i] / earlier_total_;
        divergence += share * std::log(share * total / edges[i].visits);
      }
      earlier_[i] = edges[i].visits;
    }
    const double before = std::exchange(earlier_total_, total);
    return before > 0 ? std::optional(divergence / (total - before)) : std::nullopt;
  }

 private:
  std::vector<double> earlier_;
  double earlier_total_ = 0;
};

}  // namespace salvo
