// Which move to play, given what the search has found.
#pragma once

#include <random>
#include <tuple>

#include "search/result/report.h"

namespace salvo {

// lc0's order of moves: by proofs, then visits, value and prior. The greater is the better.
inline auto Standing(const Edge& edge, float prior) {
  return std::tuple(edge.proof.merit(), edge.visits, edge.value.q(), prior);
}

// Sorts the report's moves by their standing, and then puts the move to play first. With `random`,
// the temperature has its say.
void ChooseMove(Report& report, const SearchOptions& options, int fullmove_number,
                std::mt19937* random);

}  // namespace salvo
