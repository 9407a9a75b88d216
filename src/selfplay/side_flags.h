// The flags of one side of a self-play game, and lc0's prefixes that say which side is meant.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "chess/types.h"
#include "options/option_set.h"
#include "selfplay/selfplay_options.h"

namespace salvo {

// With the engine's.
void DeclareSideFlags(OptionSet& options, SideOptions& side,
                      std::vector<std::string> backend_names);

// Sorts out flags such as --player1.weights=FILE. Returns those without a prefix or, for a side,
// the ones that hold for it, without their prefixes.
std::vector<std::string> CommonFlags(std::span<const std::string> flags);
std::vector<std::string> FlagsOfSide(std::span<const std::string> flags, int player,
                                     chess::Color color);

}  // namespace salvo
