#pragma once

#include <functional>

#include "analysis/analysed_game.h"
#include "search/pool/search_pool.h"

namespace salvo {

// Fills in the verdicts, searching many positions at once with the pool's first player.
// `on_verdict` is called from one thread at a time, with the index of the position's game.
absl::Status Analyse(std::vector<AnalysedGame>& games, SearchPool& pool,
                     const SearchOptions& options, int64_t nodes, int parallelism,
                     const std::function<void(size_t game)>& on_verdict);

}  // namespace salvo
