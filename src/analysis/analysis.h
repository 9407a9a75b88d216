// Searches every position of a stream of games, many at once, in memory that does not grow with the
// number of games.
#pragma once

#include <functional>
#include <stop_token>

#include "analysis/position_study.h"
#include "games/game_files.h"
#include "search/pool/search_pool.h"

namespace salvo {

struct AnalysisOptions {
  AnalysisOptions() {
    engine.search.max_prefetch = 0;  // Other positions fill the batches.
    engine.search.move_overhead_ms = 0;
  }

  // A position that is given a time needs the whole engine, and a graph serves one search at once.
  bool takes_turns() const { return study.move_time_ms > 0 || !graph.empty(); }

  EngineOptions engine;
  StudyOptions study;
  int parallelism = 0;  // Positions at once, unless they take turns; 0 for enough to fill batches.
  std::string human;    // If any, the network of a HumanModel.
  std::string graph;  // If any, the file that the graph is loaded from, if it exists, and saved to.
};

struct AnalysisProgress {
  int64_t games_read = 0;
  int64_t games_finished = 0;
  int64_t positions_read = 0;
  int64_t positions_finished = 0;
  int64_t nodes = 0;  // With those of the searches that still run.
  bool has_read_all = false;
  double share_done = -1;  // From 0 to 1, or negative if the end is not known.
};

// The functions are called from one thread at a time.
struct AnalysisHooks {
  Notifier notify;
  std::function<void(const AnalysisProgress&)> on_progress;
  // Gets the games in the order of the input. A failure ends the analysis. After a stop it gets
  // the games that were begun, as far as their searches have come.
  std::function<absl::Status(const AnalysedGame&)> on_game;
  std::stop_token stop = {};
};

// A file that cannot be read fails the analysis too, but only once the others are done.
absl::Status Analyse(games::GameFiles& files, const AnalysisOptions& options,
                     const BackendLoader& loader, const AnalysisHooks& hooks);

}  // namespace salvo
