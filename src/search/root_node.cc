#include "search/root_node.h"

#include <algorithm>

#include "base/status_macros.h"

namespace salvo {
namespace {

// Lines with a smaller share of the root's visits cannot sway the answer, and are left for the
// search to correct. This also bounds the walk to 64 lines.
constexpr double kSmallestShare = 1.0 / 64;
// A move whose Q has fallen by this much earned its visits on a false promise.
constexpr float kRefuted = 0.1f;

std::vector<Edge> CopyOfEdges(const NodeStore& store, const LockedNode& node) {
  if (!node) return {};
  const std::span<const Edge> edges = store.EdgesOf(*node);
  return {edges.begin(), edges.end()};
}

void CatchUp(Edge& edge, const Summary& child) {
  const Value latest = child.value.OnePlyEarlier();
  // The child keeps the evidence, so winning the visits back costs no evaluation.
  if (latest.q() < edge.value.q() - kRefuted) edge.visits = 1;
  edge.value = latest;
  edge.proof = child.proof.OnePlyEarlier();
}

struct Refreshed {
  Summary summary;
  bool had_news;
};

// Brings the main lines below a node up to date. An edge learns from its child only when a visit
// passes, so it may lag behind a search that began further down. It may also count a repetition
// of a position that now lies before the root, and is no longer a draw. Lines without such news
// stay as they are, since a saved graph's values may be plain means, which refute nothing.
Refreshed Refresh(const Root& root, NodeStore& store, chess::Game& line, NodeId id, double share) {
  const Value repeated = Proof::Draw().value().OnePlyEarlier();
  std::vector<Edge> edges = CopyOfEdges(store, store.Lock(id));
  double total = 1;
  for (const Edge& edge : edges) {
    SALVO_ASSERT(edge.in_flight == 0);  // The last search released them all.
    total += edge.visits;
  }
  bool had_news = false;
  for (Edge& edge : edges) {
    const double own_share = share * edge.visits / total;
    if (edge.proof.known() || own_share < kSmallestShare || root.DepthOf(line) >= kMaxSearchDepth)
      continue;
    line.Play(edge.move);
    bool lagged = true;
    if (root.EndsInRepetition(line)) {
      edge.value = repeated;
    } else if (LockedNode node = store.LockIfPresent(root.KeyOf(line), line.position());
               node && node->evaluated()) {
      edge.child = node.id;
      node.lock.unlock();
      const auto [child, news_below] = Refresh(root, store, line, edge.child, own_share);
      lagged = news_below || child.visits != edge.visits || child.proof.known() ||
               edge.value == repeated;
      if (lagged) CatchUp(edge, child);
    } else {
      edge.visits = 0;
    }
    had_news = had_news || lagged;
    line.Undo();
  }
  const LockedNode node = store.Lock(id);
  std::ranges::copy(edges, store.EdgesOf(*node).begin());
  return {Summarize(*node, edges), had_news};
}

// What the rules or the graph already prove of the position at the end of the line.
Proof KnownProof(const Root& root, NodeStore& store, const chess::Game& line) {
  if (line.ending() == chess::Ending::kCheckmate) return Proof::Of(chess::Ending::kCheckmate);
  if (root.EndsInRepetition(line)) return {};
  const LockedNode node = store.LockIfPresent(root.KeyOf(line), line.position());
  return node && node->evaluated() ? Summarize(*node, store.EdgesOf(*node)).proof : Proof();
}

// A known mate must not depend on its prior. Returns the visits that this adds.
int AdoptProofs(Root& root, NodeStore& store) {
  int added = 0;
  chess::Game line = root.game;
  for (int i = 0; i < std::ssize(root.moves); ++i) {
    RootMove& move = root.moves[i];
    if (!move.requested) continue;
    line.Play(move.move);
    const Proof proof = KnownProof(root, store, line);
    line.Undo();
    const LockedNode node = store.Lock(root.id);
    const std::span<Edge> edges = store.EdgesOf(*node);
    if (proof.decisive() && !edges[i].proof.known()) {
      RecordVisits(edges, i, 1, Summary::Proven(proof));
      ++added;
    }
    // A mate is better than any progress that the tablebases insist on.
    if (edges[i].proof.is_mate() && edges[i].proof.wins()) move.allowed = true;
  }
  return added;
}

// Returns whether the node is new.
absl::StatusOr<bool> OpenEveryMove(Root& root, NodeStore& store, const Evaluation& evaluation) {
  const uint64_t key = root.KeyOf(root.game);
  // A root with a node of its own starts from what the position's usual node knows of its moves.
  const bool inherits = root.question_key != 0 && !root.policy_only;
  const std::vector<Edge> usual =
      inherits ? CopyOfEdges(store, store.LockIfPresent(key, root.game.position()))
               : std::vector<Edge>();

  absl::Status full = absl::ResourceExhaustedError("the search graph is out of memory");
  const LockedNode node =
      store.LockOrCreate(key ^ root.question_key, root.game.position(), store.allocator(0));
  if (!node) return full;
  root.id = node.id;
  store.SetRoot(root.id);
  store.MarkVisited(*node);
  const bool is_new = !node->evaluated();
  root.network_value = evaluation.value;
  node->network_value = root.ValueOf(root.game.position(), evaluation.value);
  node->move_count = evaluation.move_count;
  for (size_t i = 0; i < root.moves.size(); ++i) {
    const chess::Move move = root.moves[i].move;
    if (std::ranges::count(store.EdgesOf(*node), move, &Edge::move) > 0) continue;
    if (!store.AddEdge(*node, move, evaluation.priors[i], store.allocator(0), /*for_root=*/true))
      return full;
  }
  node->state = Node::State::kReady;

  std::vector<RootMove> in_order;
  for (Edge& edge : store.EdgesOf(*node)) {
    const RootMove& move = *std::ranges::find(root.moves, edge.move, &RootMove::move);
    in_order.push_back(move);
    const auto known = std::ranges::find(usual, edge.move, &Edge::move);
    if (move.allowed && known != usual.end() && known->visits > edge.visits) edge = *known;
  }
  root.moves = std::move(in_order);
  return is_new;
}

}  // namespace

absl::StatusOr<RootVisits> OpenRootNode(Root& root, NodeStore& store, const Evaluation& evaluation,
                                        std::span<const float> priors) {
  for (size_t i = 0; i < root.moves.size(); ++i) {
    root.moves[i].prior = root.moves[i].network_prior = priors[i];
  }
  ASSIGN_OR_RETURN(const bool is_new, OpenEveryMove(root, store, evaluation));
  chess::Game line = root.game;
  const auto visits = static_cast<int64_t>(Refresh(root, store, line, root.id, 1).summary.visits);
  const int own_visit = is_new ? 1 : 0;
  return RootVisits{.kept = visits - own_visit,
                    .added = own_visit + (root.policy_only ? 0 : AdoptProofs(root, store))};
}

}  // namespace salvo
