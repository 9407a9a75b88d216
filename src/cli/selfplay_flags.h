#pragma once

#include "options/option_set.h"
#include "selfplay/selfplay_options.h"

namespace salvo {

// Those of one side that are not the engine's.
void DeclareSideFlags(OptionSet& options, SideOptions& side);

// Sorts out flags such as --player1.weights=FILE. Returns those without a prefix or, for a side,
// the ones that hold for it, without their prefixes.
std::vector<std::string> CommonFlags(std::span<const std::string> flags);
std::vector<std::string> FlagsOfSide(std::span<const std::string> flags, int player,
                                     chess::Color color);

}  // namespace salvo
