// Turns existing games and positions into training files.
#pragma once

#include <functional>
#include <optional>

#include "chess/pgn.h"
#include "search/engine.h"
#include "selfplay/uci_teacher.h"

namespace salvo {

// Where the policy and the value of each record come from.
enum class Labels {
  kMoves,    // The move played, and the result.
  kEvals,    // The move played, and the evaluation in the comments.
  kEngine,   // A UCI engine.
  kNetwork,  // Salvo's own search.
};

struct ConversionOptions {
  std::string folder;
  Labels labels = Labels::kMoves;
  InputFormat format;
  TeacherOptions teacher;  // Its nodes also limit Salvo's search.
  EngineOptions engine;
};

struct ConversionCounts {
  int64_t games = 0;
  int64_t records = 0;
  int64_t present = 0;     // Games whose file was there already.
  int64_t unlabelled = 0;  // Games without the result or the evaluations that were wanted.
};

// Writes a file for each game, named by its moves, so a conversion resumes and leaves out
// duplicates. Both functions are called from one thread at a time.
absl::Status ConvertGames(const ConversionOptions& options,
                          const std::function<std::optional<chess::PgnGame>()>& next_game,
                          const BackendLoader& loader, const Notifier& notify,
                          const std::function<void(const ConversionCounts&)>& on_progress,
                          const std::stop_token& stop = {});

}  // namespace salvo
