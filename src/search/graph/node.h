// The nodes and edges of the search graph, and how a node's value follows from its edges.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "chess/types.h"
#include "neural/evaluation.h"
#include "search/graph/proof.h"
#include "system/spin_lock.h"

namespace salvo {

using NodeId = uint32_t;
inline constexpr NodeId kNoNode = 0;
// In plies. No search gets this far, but a loaded graph could lead one past the end of the stack.
inline constexpr int kMaxSearchDepth = 400;

// A move that the search has opened. All of it is from the mover's point of view.
struct Edge {
  NodeId child = kNoNode;  // Only a hint: that node may since have been recycled.
  uint32_t visits = 0;
  Value value;
  chess::Move move{};
  uint16_t in_flight = 0;  // Visits that have gone this way and not yet come back.
  Prior prior{};
  Proof proof;
};
static_assert(sizeof(Edge) == 20);

// A position. Nine nodes in ten never open more than two moves, so a node keeps only a window of
// the likeliest unopened ones, and refills it from the network's priors when it is spent.
struct Node {
  static constexpr int kWindow = 5;

  enum class State : uint8_t {
    kUnused,
    kUnevaluated,
    kEvaluating,
    kReady,
    kRefilling,  // Ready, but for the window.
    kLoaded,     // From a file. Ready once its moves have been checked in their position.
  };

  bool evaluated() const { return state == State::kReady || state == State::kRefilling; }
  bool has_unopened() const { return edge_count < move_count; }
  bool window_spent() const { return window_next == kWindow; }
  // Of the likeliest unopened move; an upper bound if the window is spent.
  Prior next_prior() const { return window_priors[window_spent() ? kWindow - 1 : window_next]; }

  // Fills the window with the likeliest of `moves` that are not among the `opened`.
  void FillWindow(std::span<const chess::Move> moves, const Evaluation& evaluation,
                  std::span<const Edge> opened);

  uint64_t key;
  uint32_t edges;  // Where the first is stored.
  Value network_value;
  std::array<chess::Move, kWindow> window_moves;
  std::array<Prior, kWindow> window_priors;
  uint8_t window_next;
  uint8_t edge_count;
  uint8_t move_count;
  State state;
  std::atomic<uint8_t> last_visit;  // In the store's epochs. Read without the lock.
  SpinLock lock;  // Guards the node and its edges. No thread waits for one while holding another.
};
static_assert(sizeof(Node) == 40);

// All that is known of a position, for the side to move.
struct Summary {
  static Summary Proven(Proof proof) { return {proof.value(), proof, 1}; }

  Value value;
  Proof proof;
  uint64_t visits = 0;
};

// The value is the mean of the visits, leaning toward the best move. It is recomputed from the
// edges rather than accumulated, which keeps it right when nodes are shared.
Summary Summarize(const Node& node, std::span<const Edge> edges);

// Counts `visits` that came back through an edge, from a child that now stands at `child`.
void RecordVisits(std::span<Edge> edges, int index, int visits, const Summary& child);

}  // namespace salvo
