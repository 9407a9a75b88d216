#include "search/result/move_choice.h"

#include <algorithm>

#include "search/result/temperature.h"

namespace salvo {
namespace {

// A move's Q is trusted to within this over the root of its visits.
constexpr float kValueDoubt = 0.7f;
// A move needs this share of the most visits, or its value may rest on one overlooked reply.
constexpr uint32_t kLeastShareOfVisits = 10;

ptrdiff_t DrawnMove(std::span<const MoveReport> moves, const TemperatureOptions& options,
                    float temperature, std::mt19937& random) {
  std::vector<MoveToDraw> choices;
  for (const MoveReport& move : moves) {
    if (move.edge.proof.loses()) break;
    choices.push_back({static_cast<float>(move.edge.visits),
                       move.has_value ? move.edge.value.q() : -1, move.prior});
  }
  return DrawMove(choices, options, temperature, random);
}

// Visits lag behind values, so a move with fewer visits may already be known to be better.
ptrdiff_t HighestLowerBound(std::span<const MoveReport> by_standing) {
  const uint32_t too_few = by_standing[0].edge.visits / kLeastShareOfVisits;
  const auto end = std::ranges::find_if(by_standing, [&](const MoveReport& move) {
    return move.edge.proof.decisive() || move.edge.visits <= too_few;
  });
  const auto bound = [](const MoveReport& move) {
    return move.utility - kValueDoubt / std::sqrt(static_cast<float>(move.edge.visits));
  };
  return std::ranges::max_element(by_standing.begin(), end, {}, bound) - by_standing.begin();
}

}  // namespace

void ChooseMove(Report& report, const SearchOptions& options, int fullmove_number,
                std::mt19937* random) {
  std::vector<MoveReport>& moves = report.moves;
  std::ranges::stable_sort(moves, std::greater(), [](const MoveReport& move) {
    return std::tuple(move.requested, move.allowed, Standing(move.edge, move.prior));
  });
  report.best = moves[0].edge.move;
  // A proof ends the visits to its move, so they say nothing of it.
  if (moves[0].edge.proof.decisive()) return;

  const float temperature = TemperatureAt(options.temperature, fullmove_number);
  const std::span allowed(moves.begin(), std::ranges::find(moves, false, &MoveReport::allowed));
  auto choice = allowed.begin();
  if (random && temperature > 0) {
    choice += DrawnMove(allowed, options.temperature, temperature, *random);
  } else if (options.plays_highest_lower_bound) {
    choice += HighestLowerBound(allowed);
  }
  std::rotate(allowed.begin(), choice, choice + 1);
}

}  // namespace salvo
