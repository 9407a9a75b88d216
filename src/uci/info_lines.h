// A search's report as UCI's `info` lines, in lc0's layout.
#pragma once

#include <string>
#include <vector>

#include "search/result/report.h"
#include "search/result/score.h"

namespace salvo {

struct DisplayOptions {
  bool chess960 = false;
  bool show_wdl = false;
  bool show_moves_left = false;
  bool show_eps = false;
  bool per_pv_counters = false;
  bool numbered = false;
  ScoreType score_type = ScoreType::kWdlMu;
};

int64_t PerSecond(int64_t count, Clock::duration elapsed);

// One `info` line for each move that has a line of play.
std::vector<std::string> InfoLines(const Report& report, const DisplayOptions& display);

// lc0's VerboseMoveStats: every move from worst to best, then the position itself.
std::vector<std::string> MoveStatLines(const Report& report);

}  // namespace salvo
