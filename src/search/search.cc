#include "search/search.h"

#include <algorithm>
#include <cmath>

#include "base/status_macros.h"
#include "search/root_node.h"
#include "search/rules/noise.h"

namespace salvo {
namespace {

void RaiseTo(std::atomic<int>& highest, int value) {
  int seen = highest.load();
  while (seen < value && !highest.compare_exchange_weak(seen, value)) {
  }
}

// Mean depth grows so slowly that the depths GUIs ask for would take days.
int64_t NodesStandingForDepth(int64_t depth) {
  depth = std::clamp<int64_t>(depth, 0, 100'000);
  return 25 * depth * depth * depth;
}

// Room for the lines that the game did not take to age, before they are recycled. Analysis may
// come back to any line, so it keeps all that fit.
uint64_t WantedGraphSize(int64_t nodes, const Limits& limits) {
  return limits.has_clock() ? 1'000'000 + 3 * nodes : UINT64_MAX;
}

}  // namespace

Search::Search(const chess::Game& game, const Limits& limits, const SearchOptions& options,
               const Resources& resources)
    : limits_(limits),
      options_(options),
      store_(resources.store),
      evaluator_(resources.evaluator),
      random_(resources.random),
      tablebases_(resources.tablebases),
      root_(game, limits, options) {
  root_.knows_moves_left = traits().network.has_moves_left;
}

// The root is always evaluated afresh, so that its priors are exact and have the game's history.
absl::Status Search::SubmitRoot(int minibatches) {
  ASSIGN_OR_RETURN(requests_, evaluator_.Requests(minibatches, BatchCapacity()));
  requests_[0].Add(root_.game, Searchable(chess::LegalMoves(root_.game.position())));
  requests_[0].Submit({});
  return absl::OkStatus();
}

absl::Status Search::Start(int minibatches) {
  if (requests_.empty()) RETURN_IF_ERROR(SubmitRoot(minibatches));
  root_.Prepare(limits_, options_, tablebases_);
  if (root_.in_tables) tablebase_hits_ = std::ssize(root_.moves);
  Evaluator::Request& request = requests_[0];
  RETURN_IF_ERROR(request.Await());
  ASSIGN_OR_RETURN(const RootVisits visits,
                   OpenRootNode(root_, store_, request.result(0), request.ExactPriors(0)));
  request.Clear();
  evaluations_ = 1;
  kept_nodes_ = visits.kept;
  visits_ = visits.added;
  AddDirichletNoise(root_.moves, options_.noise_epsilon, options_.noise_alpha, random_);

  const int64_t nodes = std::max<int64_t>(limits_.nodes.value_or(INT64_MAX), 1);
  const bool counts_only_new = options_.nodes_as_playouts && !root_.policy_only;
  node_limit_ = nodes + (counts_only_new ? std::min(kept_nodes_, INT64_MAX - nodes) : 0);
  for (int i = 0; i < minibatches; ++i) {
    minibatches_.emplace_back(root_, options_, store_, store_.allocator(i), evaluator_,
                              requests_[i]);
  }
  unclaimed_visits_ = node_limit_ - progress().nodes;
  CheckLimits();
  return absl::OkStatus();
}

bool Search::Gather(Minibatch& minibatch) {
  Quota quota = NextQuota();
  const int64_t until_pause = pause_at_.load(std::memory_order_relaxed) - visits_.load();
  int64_t unclaimed = unclaimed_visits_.load();
  do {
    if (unclaimed <= 0 || until_pause <= 0) return false;
    quota.visits = static_cast<int>(std::min<int64_t>({quota.visits, unclaimed, until_pause}));
  } while (!unclaimed_visits_.compare_exchange_weak(unclaimed, unclaimed - quota.visits));

  const int placed = minibatch.Gather(quota);
  unclaimed_visits_ += quota.visits - placed;
  if (placed > 0 || minibatch.request().size() > 0) return true;
  minibatch.Cancel();
  return false;
}

void Search::Finish(Minibatch& minibatch, bool evaluated) {
  const Minibatch::Tally tally = evaluated ? minibatch.BackUp() : minibatch.Cancel();
  const int64_t visits = visits_ += tally.visits;
  const int64_t depth_sum = depth_sum_ += tally.depth_sum;
  evaluations_ += tally.evaluations;
  tablebase_hits_ += tally.tablebase_hits;
  ++batches_;
  if (visits > 0) RaiseTo(depth_, static_cast<int>(depth_sum / visits));
  RaiseTo(max_depth_, tally.max_depth);
  CheckLimits();
}

Search::Progress Search::progress() const {
  const int64_t visits = visits_.load();
  return {kept_nodes_ + visits, visits,          evaluations_.load(),   depth_.load(),
          max_depth_.load(),    batches_.load(), tablebase_hits_.load()};
}

int Search::BatchCapacity() const {
  return std::min(options_.minibatch_size > 0 ? options_.minibatch_size : traits().best_batch,
                  options_.largest_batch);
}

Quota Search::NextQuota() const {
  const Batching batching{
      // Whoever names a size says that it is cheap, but a small graph still cannot bear it.
      .cheap = options_.minibatch_size > 0 ? options_.minibatch_size : traits().cheap_batch,
      .most = std::min(BatchCapacity(), batch_limit_.load(std::memory_order_relaxed)),
      .concurrent = static_cast<int>(minibatches_.size())};
  Quota quota = QuotaAfter(progress().nodes, batching);
  if (evaluator_.cache().slots() > 0)
    quota.prefetch_up_to = std::min({options_.max_prefetch, traits().cheap_batch, BatchCapacity()});
  return quota;
}

bool Search::RootIsSettled() {
  const LockedNode node = store_.Lock(root_.id);
  const std::span<const Edge> edges = store_.EdgesOf(*node);
  bool all_proven = true;
  for (size_t i = 0; i < edges.size(); ++i) {
    if (!root_.moves[i].allowed) continue;
    const Proof proof = edges[i].proof;
    all_proven = all_proven && proof.known();
    const bool enough =
        !limits_.mate || (proof.is_mate() && proof.moves_to_mate() <= *limits_.mate);
    if (proof.wins() && !limits_.infinite && enough) return true;
  }
  if (all_proven || limits_.infinite || options_.minimum_kld_gain == 0) return all_proven;
  return kld_gain_.Look(edges, options_.kld_gain_interval).value_or(INFINITY) <
         options_.minimum_kld_gain;
}

void Search::CheckLimits() {
  const Progress now = progress();
  store_.SetWantedSize(WantedGraphSize(now.nodes, limits_));
  const bool deep_enough =
      limits_.depth && now.nodes > 1 &&
      (now.depth >= *limits_.depth || now.nodes >= NodesStandingForDepth(*limits_.depth));
  const bool large_enough =
      now.nodes >= node_limit_ || now.evaluations >= limits_.evaluations.value_or(INT64_MAX);
  if (deep_enough || large_enough || RootIsSettled()) done_ = true;
}

}  // namespace salvo
