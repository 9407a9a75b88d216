// What a search has found so far, as plain data for an adapter to show.
#pragma once

#include <optional>
#include <random>
#include <vector>

#include "search/search.h"

namespace salvo {

// Everything here is from the point of view of the side to move at the root.
struct MoveReport {
  Edge edge;
  bool requested = true;
  bool allowed = true;
  bool has_value = false;
  Proof by_table;  // If the root is in the tablebases.
  int policy_index = 0;
  float prior = 0;
  float network_prior = 0;  // Without noise.
  float utility = 0;        // What selection takes the move to be worth, before exploration.
  float exploration = 0;
  std::optional<float> network_q;
  std::vector<chess::Move> line;  // Starts with the move. Empty if the move is not to be shown.
};

struct Report {
  Search::Progress progress;
  Clock::duration elapsed{};
  NetworkTraits network;
  Summary root;
  Value root_network_value;
  chess::Move best{};  // By proofs and visits alone, whichever move has been put first.
  float draw_score = 0;
  std::vector<MoveReport> moves;  // Best first, and those outside `searchmoves` last.
  bool with_move_stats = false;
};

// May be called while the search runs. The best `lines` moves get their lines. With none, the moves
// have only their edges, priors and utilities, which is quick. With `random`, the temperature has
// its say in which move comes first.
Report MakeReport(const Search& search, int lines, std::mt19937* random = nullptr);

}  // namespace salvo
