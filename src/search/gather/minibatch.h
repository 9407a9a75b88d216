// One round of the search: descend to some leaves, have them evaluated, back their values up.
#pragma once

#include <vector>

#include "neural/evaluator.h"
#include "search/gather/quota.h"
#include "search/gather/selection.h"
#include "search/graph/node_store.h"
#include "search/rules/root.h"

namespace salvo {

// Visits that go down the graph together, wait for the network together and come back together.
// While they are away they count as started, which steers other visits elsewhere.
class Minibatch {
 public:
  struct Tally {
    int visits = 0;
    int evaluations = 0;
    int tablebase_hits = 0;
    int64_t depth_sum = 0;
    int max_depth = 0;
  };

  Minibatch(const Root& root, const SearchOptions& options, NodeStore& store,
            NodeStore::Allocator& allocator, const Evaluator& evaluator,
            Evaluator::Request& request);

  // Returns how many visits it placed. BackUp or Cancel must follow.
  int Gather(const Quota& quota);
  Evaluator::Request& request() { return request_; }
  // Once the request has its results.
  Tally BackUp() { return Finish(/*evaluated=*/true); }
  // Keeps only the visits that needed no network.
  Tally Cancel() { return Finish(/*evaluated=*/false); }

 private:
  static constexpr int kNoStep = -1;

  // Some visits taking one edge.
  struct Step {
    int previous;  // The step that led to this edge's node.
    int edge;
    chess::Move move;
    Proof proof;
    NodeId child;
    int started;
    uint32_t earlier_visits;
    int finished = 0;  // The others met a leaf that was already being evaluated, or a full batch.
    Summary result{};  // Of the child.
  };

  // The consecutive steps that left a node together.
  struct Fork {
    NodeId node;
    int arrival;  // The step that led here.
    int first_step;
    int end_step;
    chess::Move next_unopened;
    float unopened_deficit;
  };

  // A node that waits for the network, to be evaluated or to refill its window.
  struct Leaf {
    NodeId node;
    int arrival;  // kNoStep for a refill.
    int depth;
    size_t first_move;  // In moves_.
    chess::Position position;
  };

  void Descend(LockedNode node, const Summary& summary, int visits, int arrival);
  void Take(int step);
  void Arrive(int step);
  void Enter(LockedNode node, int visits, int step);
  void Evaluate(LockedNode node, std::span<const chess::Move> moves, int step);
  bool ProveMateInOne(Node& node, std::span<const chess::Move> moves);
  void Refill(NodeId id, int visits, int arrival);
  void AddLeaf(NodeId id, std::span<const chess::Move> moves, int arrival);
  void Complete(int step, int visits, const Summary& result, int depth);
  void Prefetch(int size);
  void PlayLineTo(int step);

  void Install(Node& node, const chess::Position& position, std::span<const chess::Move> moves,
               const Evaluation& evaluation);
  void BackUp(const Fork& fork);
  Tally Finish(bool evaluated);

  int depth() const { return root_.DepthOf(line_); }
  int room() const { return most_leaves_ - request_.size(); }
  int unsettled() const { return static_cast<int>(leaves_.size()) + collisions_; }

  const Root& root_;
  NodeStore& store_;
  NodeStore::Allocator& allocator_;
  const Evaluator& evaluator_;
  Evaluator::Request& request_;
  Selector selector_;

  chess::Game line_;  // The game, continued to where the descent stands.
  std::vector<Step> steps_;
  std::vector<Fork> forks_;   // Parents before their children.
  std::vector<Leaf> leaves_;  // In the order of the request.
  std::vector<chess::Move> moves_;
  std::vector<const Fork*> guesses_;
  int most_leaves_ = 0;
  int collisions_ = 0;
  Tally tally_;
};

}  // namespace salvo
