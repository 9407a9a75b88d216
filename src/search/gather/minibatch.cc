#include "search/gather/minibatch.h"

#include <algorithm>

#include "chess/mate.h"

namespace salvo {
namespace {

// A node reached by another line that has this many times the edge's visits already knows more
// than one further visit could add.
constexpr uint64_t kTranspositionLead = 3;
// Some visits of a batch's last descents collide, so asking for no more than is missing would take
// many of them, each through the root's lock. This many of the smallest descents make a batch.
constexpr int kDescentsInBatch = 8;

}  // namespace

Minibatch::Minibatch(const Root& root, const SearchOptions& options, NodeStore& store,
                     NodeStore::Allocator& allocator, const Evaluator& evaluator,
                     Evaluator::Request& request)
    : root_(root),
      store_(store),
      allocator_(allocator),
      evaluator_(evaluator),
      request_(request),
      selector_(root, options, store, allocator),
      line_(root.game) {}

int Minibatch::Gather(const Quota& quota) {
  selector_.set_stand_in_margin(quota.stand_in_margin);
  most_leaves_ = quota.leaves;
  int placed = 0;
  while (room() > 0 && placed < quota.visits && collisions_ < quota.collisions) {
    const int visits =
        std::min(std::max(room(), quota.leaves / kDescentsInBatch), quota.visits - placed);
    const int collisions_before = collisions_;
    LockedNode root = store_.Lock(root_.id);
    const Summary summary = Summarize(*root, store_.EdgesOf(*root));
    Descend(std::move(root), summary, visits, kNoStep);
    placed += visits - (collisions_ - collisions_before);
  }
  if (request_.size() > 0 && request_.size() < quota.prefetch_up_to) Prefetch(quota.prefetch_up_to);
  return placed;
}

void Minibatch::Descend(LockedNode node, const Summary& summary, int visits, int arrival) {
  const Selector::Result split = selector_.Split(*node, summary, visits, depth());
  const int first_step = static_cast<int>(steps_.size());
  const std::span<Edge> edges = store_.EdgesOf(*node);
  for (const auto [index, share] : split.shares) {
    Edge& edge = edges[index];
    SALVO_ASSERT(edge.in_flight + share <= UINT16_MAX);
    edge.in_flight += share;
    store_.PrefetchNode(edge.child);
    steps_.push_back({arrival, index, edge.move, edge.proof, edge.child, share, edge.visits});
  }
  if (split.needs_refill) node->state = Node::State::kRefilling;
  const bool can_open = node->has_unopened() && !node->window_spent();
  const Fork fork{node.id,
                  arrival,
                  first_step,
                  static_cast<int>(steps_.size()),
                  can_open ? node->window_moves[node->window_next] : chess::Move{},
                  split.unopened_deficit};
  node.lock.unlock();

  if (fork.first_step < fork.end_step) {
    forks_.push_back(fork);
    const int unsettled_before = unsettled();
    for (int step = fork.first_step; step < fork.end_step; ++step) Take(step);
    // Visits that needed no network come back at once.
    if (unsettled() == unsettled_before) {
      BackUp(fork);
      forks_.pop_back();
      steps_.resize(fork.first_step);
    }
  }
  if (split.needs_refill) {
    Refill(fork.node, split.unplaced, arrival);
  } else {
    collisions_ += split.unplaced;
  }
}

void Minibatch::Take(int step) {
  if (steps_[step].proof.known()) return Complete(step, steps_[step].started, {}, depth() + 1);
  if (room() == 0) {
    collisions_ += steps_[step].started;
    return;
  }
  line_.Play(steps_[step].move);
  Arrive(step);
  line_.Undo();
}

void Minibatch::Arrive(int step) {
  const int visits = steps_[step].started;
  if (root_.EndsInRepetition(line_)) {
    return Complete(step, visits, {Proof::Draw().value(), {}, 0}, depth());
  }
  const uint64_t key = root_.KeyOf(line_);
  if (LockedNode node = store_.LockIfKey(steps_[step].child, key); node && node->evaluated()) {
    return Enter(std::move(node), visits, step);
  }

  store_.PrefetchIndex(key);
  evaluator_.cache().Prefetch(evaluator_.CacheKey(line_));
  const chess::LegalMoves legal(line_.position());
  if (const Proof end = Proof::Of(chess::EndingOf(line_.position(), legal.size())); end.known()) {
    return Complete(step, visits, Summary::Proven(end), depth());
  }
  if (const Proof by_table = root_.Probe(line_.position()); by_table.known()) {
    ++tally_.tablebase_hits;
    return Complete(step, visits, Summary::Proven(by_table), depth());
  }
  LockedNode node = store_.LockOrCreate(key, line_.position(), allocator_);
  if (!node || node->state == Node::State::kEvaluating) {
    collisions_ += visits;
    return;
  }
  const std::span<const chess::Move> moves = Searchable(legal);
  if (node->evaluated() && node->move_count != moves.size()) {
    // Another position has the same key, so its moves must not be played here.
    return Complete(step, visits, {node->network_value, {}, 0}, depth());
  }
  steps_[step].child = node.id;
  if (node->evaluated() || ProveMateInOne(*node, moves))
    return Enter(std::move(node), visits, step);
  Evaluate(std::move(node), moves, step);
}

void Minibatch::Enter(LockedNode node, int visits, int step) {
  store_.MarkVisited(*node);
  const Summary summary = Summarize(*node, store_.EdgesOf(*node));
  const uint64_t edge_visits = steps_[step].earlier_visits + steps_[step].started;
  if (summary.proof.known() || summary.visits > kTranspositionLead * edge_visits ||
      depth() >= kMaxSearchDepth) {
    return Complete(step, visits, summary, depth());
  }
  Descend(std::move(node), summary, visits, step);
}

// A new node takes one visit. The rest go on past it if it is cached, and collide otherwise.
void Minibatch::Evaluate(LockedNode node, std::span<const chess::Move> moves, int step) {
  store_.MarkVisited(*node);
  const int others = steps_[step].started - 1;
  Evaluation cached;
  if (evaluator_.cache().Find(evaluator_.CacheKey(line_), static_cast<int>(moves.size()), cached)) {
    Install(*node, line_.position(), moves, cached);
    Complete(step, 1, {node->network_value, {}, 1}, depth());
    if (others > 0) Enter(std::move(node), others, step);
    return;
  }
  node->state = Node::State::kEvaluating;
  node.lock.unlock();
  AddLeaf(node.id, moves, step);
  collisions_ += others;
}

// Spares an evaluation, and a wait for the mate's prior to come up.
bool Minibatch::ProveMateInOne(Node& node, std::span<const chess::Move> moves) {
  const chess::Move mate = chess::FindMateInOne(line_.position(), moves);
  if (mate.is_null() || !store_.AddEdge(node, mate, Prior{}, allocator_)) return false;
  RecordVisits(store_.EdgesOf(node), 0, 1, Summary::Proven(Proof::Of(chess::Ending::kCheckmate)));
  node.network_value = store_.EdgesOf(node)[0].value;
  node.move_count = static_cast<uint8_t>(moves.size());
  node.window_next = Node::kWindow;
  node.state = Node::State::kReady;
  return true;
}

void Minibatch::Refill(NodeId id, int visits, int arrival) {
  if (room() == 0) {
    store_.Lock(id)->state = Node::State::kReady;
    collisions_ += visits;
    return;
  }
  const chess::LegalMoves legal(line_.position());
  const std::span<const chess::Move> moves = Searchable(legal);
  Evaluation cached;
  if (!evaluator_.cache().Find(evaluator_.CacheKey(line_), static_cast<int>(moves.size()),
                               cached)) {
    AddLeaf(id, moves, kNoStep);
    collisions_ += visits;
    return;
  }
  LockedNode node = store_.Lock(id);
  Install(*node, line_.position(), moves, cached);
  Enter(std::move(node), visits, arrival);
}

void Minibatch::AddLeaf(NodeId id, std::span<const chess::Move> moves, int arrival) {
  SALVO_ASSERT(room() > 0);
  request_.Add(line_, moves);
  leaves_.push_back({id, arrival, depth(), moves_.size(), line_.position()});
  moves_.insert(moves_.end(), moves.begin(), moves.end());
}

void Minibatch::Complete(int step, int visits, const Summary& result, int depth) {
  steps_[step].finished += visits;
  steps_[step].result = result;
  tally_.visits += visits;
  tally_.depth_sum += int64_t{visits} * depth;
  tally_.max_depth = std::max(tally_.max_depth, depth);
}

// Adds the moves that came closest to being opened. Their results enter only the cache, so a bad
// guess costs time but never distorts a value.
void Minibatch::Prefetch(int size) {
  guesses_.clear();
  for (const Fork& fork : forks_) {
    if (!fork.next_unopened.is_null()) guesses_.push_back(&fork);
  }
  std::ranges::sort(guesses_, {}, &Fork::unopened_deficit);
  for (const Fork* fork : guesses_) {
    if (request_.size() >= size) return;
    PlayLineTo(fork->arrival);
    line_.Play(fork->next_unopened);
    const chess::LegalMoves legal(line_.position());
    const std::span<const chess::Move> moves = Searchable(legal);
    const uint64_t key = evaluator_.CacheKey(line_);
    Evaluation cached;
    if (chess::EndingOf(line_.position(), legal.size()) == chess::Ending::kNone &&
        !root_.EndsInRepetition(line_) && !request_.Contains(key) &&
        !evaluator_.cache().Find(key, static_cast<int>(moves.size()), cached)) {
      request_.Add(line_, moves);
    }
    while (depth() > 0) line_.Undo();
  }
}

void Minibatch::PlayLineTo(int step) {
  if (step == kNoStep) return;
  PlayLineTo(steps_[step].previous);
  line_.Play(steps_[step].move);
}

void Minibatch::Install(Node& node, const chess::Position& position,
                        std::span<const chess::Move> moves, const Evaluation& evaluation) {
  if (!node.evaluated()) node.network_value = root_.ValueOf(position, evaluation.value);
  node.move_count = evaluation.move_count;
  node.FillWindow(moves, evaluation, store_.EdgesOf(node));
  node.state = Node::State::kReady;
}

void Minibatch::BackUp(const Fork& fork) {
  const LockedNode node = store_.Lock(fork.node);
  const std::span<Edge> edges = store_.EdgesOf(*node);
  int finished = 0;
  for (int i = fork.first_step; i < fork.end_step; ++i) {
    const Step& step = steps_[i];
    // Every visit is released exactly once.
    SALVO_ASSERT(edges[step.edge].in_flight >= step.started && step.finished <= step.started);
    edges[step.edge].in_flight -= step.started;
    if (step.finished == 0) continue;
    edges[step.edge].child = step.child;
    RecordVisits(edges, step.edge, step.finished, step.result);
    finished += step.finished;
  }
  if (finished == 0 || fork.arrival == kNoStep) return;
  steps_[fork.arrival].finished += finished;
  steps_[fork.arrival].result = Summarize(*node, edges);
}

Minibatch::Tally Minibatch::Finish(bool evaluated) {
  for (int i = 0; i < std::ssize(leaves_); ++i) {
    const Leaf& leaf = leaves_[i];
    const LockedNode node = store_.Lock(leaf.node);
    SALVO_ASSERT(node->state == Node::State::kEvaluating || node->state == Node::State::kRefilling);
    if (!evaluated) {
      node->state = node->evaluated() ? Node::State::kReady : Node::State::kUnevaluated;
      continue;
    }
    const Evaluation& result = request_.result(i);
    Install(*node, leaf.position, {&moves_[leaf.first_move], result.move_count}, result);
    if (leaf.arrival != kNoStep)
      Complete(leaf.arrival, 1, {node->network_value, {}, 1}, leaf.depth);
  }
  for (auto fork = forks_.rbegin(); fork != forks_.rend(); ++fork) BackUp(*fork);
  tally_.evaluations = evaluated ? request_.size() : 0;
  request_.Clear();
  steps_.clear();
  forks_.clear();
  leaves_.clear();
  moves_.clear();
  collisions_ = 0;
  return std::exchange(tally_, {});
}

}  // namespace salvo
