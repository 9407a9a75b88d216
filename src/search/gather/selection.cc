#include "search/gather/selection.h"

#include <algorithm>
#include <cstring>

namespace salvo {
namespace {

constexpr float kNever = -1e30f;

struct Leaders {
  int best = 0;
  float best_score = kNever;
  float second_score = kNever;
};

// The widest vectors that every processor has. Few nodes have the moves to fill wider ones.
using Floats = float __attribute__((vector_size(16)));
using Indices = int __attribute__((vector_size(16)));

// Four scores at a time, then the lanes against each other. The first of equals is the best.
Leaders FindLeaders(float* scores, int count) {
  std::fill_n(scores + count, 3, kNever);
  Floats best = kNever + Floats{};
  Floats second = best;
  Indices places{};
  const auto take = [&](Floats rivals, Indices their_places, Indices win) {
    const Floats losers = win ? best : rivals;
    second = losers > second ? losers : second;
    best = win ? rivals : best;
    places = win ? their_places : places;
  };
  for (int at = 0; at < count; at += 4) {
    Floats next;
    std::memcpy(&next, scores + at, sizeof(next));
    take(next, at + Indices{0, 1, 2, 3}, next > best);
  }
  const auto fold = [&](auto exchanged) {
    const Floats rivals = exchanged(best);
    second = exchanged(second) > second ? exchanged(second) : second;
    take(rivals, exchanged(places),
         (rivals > best) | ((rivals == best) & (exchanged(places) < places)));
  };
  fold([](auto lanes) { return __builtin_shufflevector(lanes, lanes, 2, 3, 0, 1); });
  fold([](auto lanes) { return __builtin_shufflevector(lanes, lanes, 1, 0, 3, 2); });
  return {places[0], best[0], second[0]};
}

}  // namespace

Selector::Selector(const Root& root, const SearchOptions& options, NodeStore& store,
                   NodeStore::Allocator& allocator)
    : root_(root),
      params_{SelectionParams::At(0, root, options), SelectionParams::At(1, root, options),
              SelectionParams::At(2, root, options)},
      store_(store),
      allocator_(allocator) {}

Selector::Result Selector::Split(Node& node, const Summary& summary, int visits, int depth) {
  const std::span<const Edge> edges = store_.EdgesOf(node);
  const Root* const root = depth == 0 ? &root_ : nullptr;
  const auto probability = [&](size_t i) {
    return root ? root->moves[i].prior : Probability(edges[i].prior);
  };
  float visited = 0;
  for (size_t i = 0; i < edges.size(); ++i) visited += edges[i].visits > 0 ? probability(i) : 0;
  const Puct puct(params_[root ? 0 : 2 - depth % 2], summary, visited);

  floor_ = kNever;
  for (int i = 0; i < std::ssize(edges); ++i) {
    const Edge& edge = edges[i];
    const bool open = root ? root->IsWorthVisiting(edge, i) : !edge.proof.loses();
    SetCandidate(i, open ? puct.Utility(edge) : kNever, puct.Weight(probability(i)),
                 static_cast<float>(edge.visits), edge.in_flight);
  }
  const auto offer_unopened = [&] {
    const bool open = node.has_unopened() && node.state == Node::State::kReady;
    SetCandidate(node.edge_count, open ? puct.first_play() : kNever,
                 puct.Weight(Probability(node.next_prior())), 0, 0);
  };
  offer_unopened();

  Result result;
  share_count_ = 0;
  while (visits > 0) {
    Leaders leaders = FindLeaders(scores_.data(), node.edge_count + 1);
    if (leaders.best_score <= floor_) break;
    if (leaders.best == node.edge_count) {
      result.needs_refill = node.window_spent();
      if (result.needs_refill) break;
      if (!store_.AddEdge(node, node.window_moves[node.window_next], node.next_prior(),
                          allocator_)) {
        scores_[node.edge_count] = kNever;
        continue;
      }
      ++node.window_next;
      offer_unopened();
      leaders.second_score = std::max(leaders.second_score, scores_[node.edge_count]);
    }
    visits -= Give(leaders.best, visits, std::max(leaders.second_score, floor_));
    result.unopened_deficit = leaders.best_score - scores_[node.edge_count];
  }
  result.shares = {shares_.data(), share_count_};
  result.unplaced = visits;
  return result;
}

void Selector::SetCandidate(int index, float utility, float weight, float finished,
                            float in_flight) {
  candidates_[index] = {utility, weight, 1 + finished + in_flight, 2 + 2 * finished, -1};
  Score(index);
}

void Selector::Score(int index) {
  const Candidate& candidate = candidates_[index];
  const float score = candidate.utility + candidate.weight / candidate.started;
  const float if_full = candidate.started >= candidate.full ? score : kNever;
  scores_[index] = candidate.started >= candidate.full ? kNever : score;
  floor_ = std::max(floor_, if_full - stand_in_margin_);
}

int Selector::Give(int index, int visits, float rival) {
  Candidate& candidate = candidates_[index];
  if (visits > 1) {
    float most = std::min(static_cast<float>(visits), candidate.full - candidate.started);
    if (rival > candidate.utility)
      most = std::min(most, candidate.weight / (rival - candidate.utility) - candidate.started + 1);
    visits = static_cast<int>(std::max(most, 1.0f));
  }
  if (candidate.share < 0) {
    candidate.share = static_cast<int>(share_count_++);
    shares_[candidate.share] = {index, 0};
  }
  shares_[candidate.share].visits += visits;
  candidate.started += static_cast<float>(visits);
  Score(index);
  return visits;
}

}  // namespace salvo
