// Time management: how much of the clock a move may take.
#pragma once

#include <optional>

#include "chess/position.h"
#include "search/limits.h"
#include "search/options/search_options.h"

namespace salvo {

// How long to think at most, or nothing if the limits name no time.
std::optional<Milliseconds> TimeBudget(const Limits& limits, const chess::Position& position,
                                       const SearchOptions& options);

// Whether an early answer is worth anything: it saves time on a clock, or nothing else would end
// the search. Fixed limits are used in full.
bool MayAnswerEarly(const Limits& limits, const SearchOptions& options);

}  // namespace salvo
