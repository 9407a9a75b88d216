// Salvo's annotations in PGN: writing them, and knowing them again in a game that has them.
#pragma once

#include <string>

#include "analysis/analysed_game.h"

namespace salvo {

// Removes what the verdicts replace: anyone's [%eval], and Salvo's remarks, marks and lines.
void RemoveOldAnalysis(AnalysedGame& game);

// With the evaluations, and a better line for each mistake. The game's own annotations stay.
std::string ToAnnotatedPgn(const AnalysedGame& game);

}  // namespace salvo
