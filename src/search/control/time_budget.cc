#include "search/control/time_budget.h"

#include <algorithm>

namespace salvo {
namespace {

using namespace std::chrono_literals;

double ExpectedMovesLeft(const chess::Position& position) {
  return std::max(48 - 0.45 * position.fullmove_number(), 22.0);
}

Milliseconds ShareOfClock(Milliseconds usable, Milliseconds increment, double moves,
                          bool saves_time, double slowmover) {
  // Early answers return about this much to the clock.
  const double optimism = saves_time ? 1.3 : 1.0;
  const auto share = slowmover * optimism * (usable + increment * (moves - 1)) / moves;
  // The increment is not ours until the move is made.
  const auto ceiling = usable * (moves > 1 ? 0.5 : 0.9);
  return std::chrono::duration_cast<Milliseconds>(std::min(share, ceiling));
}

}  // namespace

std::optional<Milliseconds> TimeBudget(const Limits& limits, const chess::Position& position,
                                       const SearchOptions& options) {
  if (limits.infinite) return std::nullopt;
  const Milliseconds overhead(options.move_overhead_ms);
  std::optional<Milliseconds> budget;
  if (const std::optional<Milliseconds> time = limits.move_time) {
    // A move time below the overhead should still buy a search.
    budget = std::max({*time - overhead, std::min(*time / 2, 50ms), 0ms});
  }
  if (limits.has_clock()) {
    const chess::Color us = position.side_to_move();
    const Milliseconds clock = *limits.time_left[limits.time_left[us] ? us : chess::Opponent(us)];
    double moves = ExpectedMovesLeft(position);
    if (limits.moves_to_go > 0) moves = std::min(moves, static_cast<double>(*limits.moves_to_go));
    const Milliseconds share =
        ShareOfClock(std::max(clock - overhead, 0ms), std::max(limits.increment[us], 0ms), moves,
                     MayAnswerEarly(limits, options), options.slowmover);
    budget = std::min(share, budget.value_or(share));
  }
  return budget;
}

bool MayAnswerEarly(const Limits& limits, const SearchOptions& options) {
  if (options.smart_pruning_factor == 0 || limits.infinite) return false;
  return limits.has_clock() || !limits.has_fixed_limit();
}

}  // namespace salvo
