#include "search/graph/node.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

namespace salvo {
namespace {

// Visits lag behind what is known, so their mean still counts moves that will never be played. The
// leading move alone is too noisy. This many tenths of the visits' weight go to it.
constexpr int64_t kLeaderTenths = 3;

// The leader has the highest Q less 1 / √visits. Taking the most visited instead gains nothing, as
// that is the slowest to hear of a better move. A rank is that bound in fixed point, then the index
// in the lowest byte, so that finding the highest needs no branch, which would be mispredicted.
int RankAsLeader(const Edge& edge, int index) {
  constexpr float kFixedPoint = 1 << 18;
  constexpr float kHardlyAVisit = 0.002f;  // Keeps an unvisited move's rank within an int.
  const float visits = static_cast<float>(edge.visits) + kHardlyAVisit;
  return static_cast<int>((edge.value.q() - 1 / std::sqrt(visits)) * kFixedPoint) * 256 + index;
}

}  // namespace

void Node::FillWindow(std::span<const chess::Move> moves, const Evaluation& evaluation,
                      std::span<const Edge> opened) {
  // A rank is a move's prior, then its index: the smaller the likelier. Each round finds the
  // smallest above the last, in vectors and without branches, which would be mispredicted.
  using Ranks = int16_t __attribute__((vector_size(16)));
  constexpr int16_t kNoMove = INT16_MAX;
  constexpr size_t kWidth = sizeof(Ranks) / sizeof(int16_t);
  const auto smaller = [](Ranks a, Ranks b) { return a < b ? a : b; };
  std::array<Ranks, (kMaxMoves + 1) / kWidth> ranks;
  const size_t vectors = (moves.size() + kWidth - 1) / kWidth;
  Ranks indices{0, 1, 2, 3, 4, 5, 6, 7};
  for (size_t i = 0; i < vectors; ++i, indices += kWidth) {
    uint8_t __attribute__((vector_size(kWidth))) priors{};
    // The last vector would overrun the array by a byte.
    std::memcpy(&priors, &evaluation.priors[i * kWidth],
                i + 1 < ranks.size() ? kWidth : kWidth - 1);
    const Ranks keyed = (__builtin_convertvector(priors, Ranks) - 128) * 256 + indices;
    ranks[i] = indices < static_cast<int16_t>(moves.size()) ? keyed : kNoMove + Ranks{};
  }
  for (const Edge& edge : opened) {
    const size_t index = std::ranges::find(moves, edge.move) - moves.begin();
    if (index < moves.size()) ranks[index / kWidth][index % kWidth] = kNoMove;
  }
  Ranks least = kNoMove + Ranks{};
  for (int slot = 0; slot < kWindow; ++slot) {
    const Ranks taken = std::exchange(least, kNoMove + Ranks{});
    for (size_t i = 0; i < vectors; ++i) {
      ranks[i] = ranks[i] == taken ? kNoMove + Ranks{} : ranks[i];
      least = smaller(least, ranks[i]);
    }
    least = smaller(least, __builtin_shufflevector(least, least, 4, 5, 6, 7, 0, 1, 2, 3));
    least = smaller(least, __builtin_shufflevector(least, least, 2, 3, 0, 1, 6, 7, 4, 5));
    least = smaller(least, __builtin_shufflevector(least, least, 1, 0, 3, 2, 5, 4, 7, 6));
    if (least[0] == kNoMove) break;
    window_moves[slot] = moves[least[0] & 0xff];
    window_priors[slot] = evaluation.priors[least[0] & 0xff];
  }
  window_next = 0;
}

Summary Summarize(const Node& node, std::span<const Edge> edges) {
  SALVO_ASSERT(node.evaluated() && edges.size() <= node.move_count);
  if (edges.empty()) return {node.network_value, {}, 1};
  Value::Mean mean;
  mean.Add(10, node.network_value);
  int64_t onward = 0;
  Proof best;
  int proven = 0;
  int leader = INT32_MIN;
  for (int i = 0; i < std::ssize(edges); ++i) {
    const Edge& edge = edges[i];
    leader = std::max(leader, RankAsLeader(edge, i));
    mean.Add((10 - kLeaderTenths) * edge.visits, edge.value);
    onward += edge.visits;
    if (!edge.proof.known()) continue;
    if (proven == 0 || edge.proof.merit() > best.merit()) best = edge.proof;
    ++proven;
  }
  const uint64_t visits = onward + 1;
  if (best.wins() || proven == node.move_count) return {best.value(), best, visits};
  mean.Add(kLeaderTenths * onward, edges[leader & 0xff].value);
  return {mean.value(), {}, visits};
}

void RecordVisits(std::span<Edge> edges, int index, int visits, const Summary& child) {
  SALVO_ASSERT(visits > 0);
  Edge& edge = edges[index];
  edge.visits += visits;
  // Halving keeps the shares, and lets a search go on for days.
  if (edge.visits >= 1U << 31) {
    for (Edge& sibling : edges) sibling.visits -= sibling.visits / 2;
  }
  if (edge.proof.known()) return;
  edge.proof = child.proof.OnePlyEarlier();
  const uint64_t evidence = std::max<uint64_t>(visits, child.visits);
  if (evidence >= edge.visits || edge.proof.known()) {
    // Copying it from a local value stalls on the stores that made that.
    edge.value = child.value.OnePlyEarlier();
    return;
  }
  const Value latest = child.value.OnePlyEarlier();
  // The edge knows of visits that the child does not: they ended in a repetition, or the child has
  // been recycled since.
  const float weight = static_cast<float>(evidence) / static_cast<float>(edge.visits);
  const auto blend = [weight](float old, float fresh) { return old + weight * (fresh - old); };
  edge.value = Value(blend(edge.value.q(), latest.q()), blend(edge.value.d(), latest.d()),
                     blend(edge.value.m(), latest.m()));
}

}  // namespace salvo
