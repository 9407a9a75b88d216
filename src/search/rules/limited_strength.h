// A sparring partner of a chosen Elo. It looks at few positions and does not always trust them, so
// its mistakes are moves that looked natural. It counts nodes, never time, so every machine gives
// the same opponent.
#pragma once

#include "chess/position.h"
#include "search/limits.h"
#include "search/options/engine_options.h"

namespace salvo {

// On Stockfish's scale.
inline constexpr int kLowestElo = 800;
inline constexpr int kHighestElo = 2000;

// The settings that the levels were calibrated with. Of those asked for, it keeps only the ones
// that leave the strength alone.
EngineOptions CalibratedOptions(const EngineOptions& asked);

// Sets how far a player of that Elo searches this position, and how it chooses its move.
void PlayAtElo(int elo, const chess::Position& position, Limits& limits, SearchOptions& options);

}  // namespace salvo
