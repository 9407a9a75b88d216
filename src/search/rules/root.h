// Where a search starts, the question that it was asked, and the rules that it plays by.
//
// The graph outlives a search, so a node's key covers all that its statistics depend on. A search
// under other rules simply finds other nodes, and nothing has to be cleared.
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
  bool requested = true;  // By `searchmoves`.
  bool allowed = true;    // Requested, and not ruled out by the tablebases.
  Proof by_table = {};
  float prior = 0;          // Exact, and with any noise.
  float network_prior = 0;  // Without noise.
};

// What a search does with the tablebases below its root.
enum class TableUse {
  kNone,    // There are none, or the root's DTZ already steers the game.
  kProofs,  // A capture or pawn move into the tables is proven.
  kValues,  // The root is in WDL tables without DTZ, so they also value every position.
};

struct Root {
  Root(const chess::Game& played, const Limits& limits, const SearchOptions& options);

  // Lists the moves, asks the tablebases, which may be null, and settles the keys. This may read
  // from a disk, so it is not part of the constructor.
  void Prepare(const Limits& limits, const SearchOptions& options,
               const chess::Tablebases* available);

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
  // With one node, users of human-like networks want the network's own choice and nothing else.
  bool policy_only;
  bool twofold_draws;
  bool against_bare_king;
  bool knows_moves_left = false;  // Whether the network has that head.
  Contempt contempt;
  const chess::Tablebases* tablebases = nullptr;
  TableUse table_use = TableUse::kNone;
  bool in_tables = false;

  // Part of every key. It stands for the rules by which nodes are valued and moves are chosen.
  uint64_t rules_key = 0;
  // Stands for the positions that the game has already repeated. It is part of the keys while they
  // can recur, as values and proofs that took no account of them would be wrong.
  uint64_t repetitions_key = 0;
  // Part of the root's key alone, and 0 for the plain question "which move is best?". Visits that
  // were confined to some moves, or scattered by noise, would misstate the position's value. So
  // such a root has a node of its own, and shares only its children.
  uint64_t question_key = 0;

  NodeId id = kNoNode;
  Value network_value;          // Before ValueOf.
  std::vector<RootMove> moves;  // In the order of the node's edges, once it has been opened.
};

}  // namespace salvo
