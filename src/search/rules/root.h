#pragma once

#include <span>
#include <vector>

#include "chess/game.h"
#include "chess/movegen.h"
#include "chess/tablebases.h"
#include "search/graph/node.h"
#include "search/limits.h"
#include "search/options/search_options.h"
#include "search/rules/contempt.h"

namespace salvo {

// The moves that a node keeps track of.
inline std::span<const chess::Move> Searchable(const chess::LegalMoves& moves) {
  return {moves.data(), static_cast<size_t>(std::min(moves.size(), kMaxMoves))};
}

// What the root knows of a move beyond its edge.
struct RootMove {
  chess::Move move{};
  float prior = 0;        // Exact, and with any noise.
  bool requested = true;  // By `searchmoves`.
  bool allowed = true;    // Requested, and not ruled out by the tablebases.
  Proof by_table = {};
  float network_prior = 0;  // Without noise.
};

// Where a search starts, and the rules that it plays by. Its node has all its moves opened.
struct Root {
  Root(const chess::Game& played, const Limits& limits, const SearchOptions& options);

  int DepthOf(const chess::Game& line) const { return line.length() - game.length(); }
  // Identifies the node at the end of a line that continues the game.
  uint64_t KeyOf(const chess::Game& line) const;
  // A draw that belongs to the line and not to its last position: a third occurrence, or a second
  // within the search. Against a bare king any second one counts, as it shows a lack of progress.
  bool EndsInRepetition(const chess::Game& line) const {
    const chess::Game::Ply& now = line.current();
    if (now.repetitions != 1) return now.repetitions > 1;
    return twofold_draws && (against_bare_king || now.cycle <= DepthOf(line));
  }
  // Whether more visits to the edge at that index could change anything.
  bool IsWorthVisiting(const Edge& edge, size_t index) const {
    return moves[index].allowed && !edge.proof.decisive();
  }
  // What the search takes a position to be worth, given the network's value.
  Value ValueOf(const chess::Position& position, Value from_network) const;
  // The tables' result, where it is exact.
  Proof Probe(const chess::Position& position) const;

  chess::Game game;
  bool twofold_draws;
  bool against_bare_king;
  bool knows_moves_left = false;  // Whether the network has that head.
  Contempt contempt;
  const chess::Tablebases* tablebases = nullptr;  // Null unless the search is to probe them.
  bool in_tables = false;  // Whether they hold the root, and so nearly every position below it.
  // Stands for the positions that the game has already repeated. While they can recur, it keeps
  // the search from nodes whose values and proofs took no account of them.
  uint64_t salt = 0;
  // Likewise keeps it from nodes that were valued by other rules.
  uint64_t rules = 0;
  NodeId id = kNoNode;
  Value network_value;          // Before ValueOf.
  std::vector<RootMove> moves;  // In the order of the node's edges.
};

}  // namespace salvo
