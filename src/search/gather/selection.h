// Selection for many visits at once.
#pragma once

#include <vector>

#include "search/gather/puct.h"
#include "search/graph/node_store.h"
#include "search/rules/root.h"

namespace salvo {

// Shares out the visits that reach a node among its moves.
class Selector {
 public:
  struct Share {
    int edge;
    int visits;
  };

  struct Result {
    std::span<const Share> shares;  // Valid until the next call.
    int unplaced = 0;
    bool needs_refill = false;  // The unplaced visits wait for a move beyond the window.
    // How far the likeliest unopened move's score is behind the last one chosen.
    float unopened_deficit = 0;
  };

  Selector(const Root& root, const SearchOptions& options, NodeStore& store,
           NodeStore::Allocator& allocator);

  // Gives the same result as choosing the best move for one visit at a time, while counting the
  // earlier ones as started. Opens moves as needed. No move gets more in flight than it has
  // finished, plus one: a crowd would try every blunder beyond it, and swamp its value.
  Result Split(Node& node, const Summary& summary, int visits, int depth);
  // How far behind a full move another may be, and still take its visits.
  void set_stand_in_margin(float margin) { stand_in_margin_ = margin; }

 private:
  struct Candidate {
    float utility;
    float weight;
    float started;  // Plus one.
    float full;     // The most that `started` may reach.
    int share;      // Index into shares_, or -1.
  };

  void SetCandidate(int index, float utility, float weight, float finished, float in_flight);
  void Score(int index);
  // Returns how many of the visits the candidate takes before it falls behind `rival`.
  int Give(int index, int visits, float rival);

  const Root& root_;
  std::array<SelectionParams, 3> params_;  // For the root, then odd and even depths.
  NodeStore& store_;
  NodeStore::Allocator& allocator_;
  // One for each edge, then one for the likeliest unopened move.
  std::array<Candidate, kMaxMoves + 1> candidates_;
  std::array<float, kMaxMoves + 4> scores_;  // With room to fill a vector.
  std::array<Share, kMaxMoves> shares_;
  size_t share_count_ = 0;
  float stand_in_margin_ = 0;
  float floor_ = 0;  // A move must score more than this to stand in for those that are full.
};

}  // namespace salvo
