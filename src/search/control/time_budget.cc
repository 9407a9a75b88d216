#include "search/control/time_budget.h"

#include <algorithm>
#include <cmath>

namespace salvo {
namespace {

using namespace std::chrono_literals;

// Early answers return about this much to the clock.
constexpr double kOptimism = 1.3;
// Two moves with equal visits get this many times the usual time. It falls by e for each third of
// all visits by which one leads, which is how the gain from searching on was measured to fall.
constexpr double kStretchWhenLevel = 2.3;
constexpr double kFallWithLead = 3;
// Neither visits kept from the last move nor a first guess at the speed may end a search at once.
constexpr double kLeastShareOfUsual = 0.1;

double ExpectedMovesLeft(const chess::Position& position) {
  return std::max(48 - 0.45 * position.fullmove_number(), 22.0);
}

TimeBudget ShareOfClock(const Limits& limits, const chess::Position& position,
                        const SearchOptions& options) {
  const chess::Color us = position.side_to_move();
  const Milliseconds clock = *limits.time_left[limits.time_left[us] ? us : chess::Opponent(us)];
  const Milliseconds usable = std::max(clock - Milliseconds(options.move_overhead_ms), 0ms);
  const Milliseconds increment = std::max(limits.increment[us], 0ms);
  double moves = ExpectedMovesLeft(position);
  if (limits.moves_to_go > 0) moves = std::min(moves, static_cast<double>(*limits.moves_to_go));

  const auto share_times = [&](double factor) {
    const auto share = options.slowmover * factor * (usable + increment * (moves - 1)) / moves;
    // The increment is not ours until the move is made.
    const auto ceiling = usable * (moves > 1 ? 0.5 : 0.9);
    return std::chrono::duration_cast<Milliseconds>(std::min(share, ceiling));
  };
  if (!MayAnswerEarly(limits, options)) return {share_times(1), share_times(1)};
  return {share_times(kOptimism), share_times(kOptimism * kStretchWhenLevel)};
}

}  // namespace

std::optional<TimeBudget> TimeBudget::For(const Limits& limits, const chess::Position& position,
                                          const SearchOptions& options) {
  if (limits.infinite || (!limits.has_clock() && !limits.move_time)) return std::nullopt;
  TimeBudget budget{Milliseconds::max(), Milliseconds::max()};
  if (limits.has_clock()) budget = ShareOfClock(limits, position, options);
  if (const std::optional<Milliseconds> time = limits.move_time) {
    // A move time below the overhead should still buy a search.
    const Milliseconds most =
        std::max({*time - Milliseconds(options.move_overhead_ms), std::min(*time / 2, 50ms), 0ms});
    budget = {std::min(budget.usual, most), std::min(budget.longest, most)};
  }
  return budget;
}

bool MayAnswerEarly(const Limits& limits, const SearchOptions& options) {
  if (options.smart_pruning_factor == 0 || limits.infinite) return false;
  return limits.has_clock() || !limits.has_fixed_limit();
}

bool HasThoughtEnough(const Deliberation& so_far, const TimeBudget& budget,
                      const SearchOptions& options) {
  if (so_far.searched <= kLeastShareOfUsual * budget.usual) return false;
  const Seconds a_visit = so_far.searched / static_cast<double>(so_far.new_nodes + 1);
  const auto lead = static_cast<double>(so_far.lead);
  const auto nodes = static_cast<double>(so_far.nodes + 1);
  // lc0's smart pruning: no other move could catch up.
  const double visits_to_come = (budget.longest - so_far.on_the_clock) / a_visit;
  if (lead > visits_to_come / options.smart_pruning_factor) return true;
  // Visits that were kept or pondered count half.
  const Seconds effort = (so_far.on_the_clock + nodes * a_visit) / 2;
  return effort >= budget.usual * kStretchWhenLevel * std::exp(-kFallWithLead * lead / nodes);
}

}  // namespace salvo
