#include "search/gather/quota.h"

#include <algorithm>
#include <cmath>

namespace salvo {
namespace {

// The last term balances a batch's harm against the speed lost, which is little where single
// positions are cheap. Faster growth wins games at 1,000 evaluations a move, but not at 13,000.
double HarmlessBatchSize(double nodes, int cheap_batch) {
  return std::min({nodes / 10, 3.8 * std::pow(nodes, 0.45), cheap_batch * std::sqrt(nodes / 64)});
}

// A larger graph needs more colliding visits before its choices spread out.
double CollisionAllowance(double nodes) {
  return 1 + 0.028 * std::pow(std::max(nodes - 28, 0.0), 1.25);
}

// A wide margin fills batches with worse moves, and a narrow one wastes descents. The smaller a
// batch is beside the graph, the less harm it can do.
double StandInMargin(double nodes, double leaves) { return 0.014 * std::sqrt(nodes / leaves); }

}  // namespace

Quota QuotaAfter(int64_t nodes, const Batching& batching) {
  const auto size = static_cast<double>(nodes);
  const double alone = HarmlessBatchSize(size, batching.cheap);
  double leaves = std::clamp<double>(alone / std::sqrt(batching.concurrent), 1, batching.most);
  // Together the minibatches must not overflow an edge's count of visits in flight.
  const double in_flight = static_cast<double>(UINT16_MAX) / batching.concurrent;
  leaves = std::min(leaves, in_flight / 8);
  // Capping the visits that need no network keeps a solved line from holding the thread.
  const double visits = 3 * leaves;
  const double collisions = std::min({CollisionAllowance(size), 8 * leaves, in_flight / 2});
  return {.leaves = static_cast<int>(leaves),
          .visits = static_cast<int>(visits),
          .collisions = static_cast<int>(collisions),
          .stand_in_margin = static_cast<float>(StandInMargin(size, leaves))};
}

}  // namespace salvo
