// Time management: how much of the clock a move may take, and when it has had enough.
#pragma once

#include <optional>

#include "chess/position.h"
#include "search/limits.h"
#include "search/options/search_options.h"

namespace salvo {

struct TimeBudget {
  // Nothing if the limits name no time.
  static std::optional<TimeBudget> For(const Limits& limits, const chess::Position& position,
                                       const SearchOptions& options);

  Milliseconds usual;
  Milliseconds longest;  // For a choice that stays in doubt.
};

// Whether an early answer is worth anything: it saves time on a clock, or nothing else would end
// the search. Fixed limits are used in full.
bool MayAnswerEarly(const Limits& limits, const SearchOptions& options);

// How a search on the clock stands.
struct Deliberation {
  Seconds on_the_clock;
  Seconds searched;  // With any pondering.
  int64_t nodes;     // With those kept from earlier moves.
  int64_t new_nodes;
  int64_t lead;  // The chosen move's visits, less its nearest rival's.
};

// Whether the time is better kept for later moves.
bool HasThoughtEnough(const Deliberation& so_far, const TimeBudget& budget,
                      const SearchOptions& options);

}  // namespace salvo
