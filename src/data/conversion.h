// Turns existing games and positions into training files.
#pragma once

#include <stop_token>

#include "data/chosen_games.h"
#include "data/record_folder.h"
#include "data/uci_teacher.h"
#include "search/options/engine_options.h"

namespace salvo {

// Where the policy and the value of each record come from.
enum class Labels {
  kMoves,    // The move played, and the result.
  kEvals,    // The move played, and the evaluation in the comments.
  kEngine,   // A UCI engine.
  kNetwork,  // Salvo's own search.
};

struct LabelOptions {
  Labels labels = Labels::kMoves;
  InputFormat format;
  TeacherOptions teacher;  // Its nodes also limit Salvo's search.
  EngineOptions engine;
};

// Each game's file is named by its moves, so a conversion resumes and leaves out duplicates.
absl::Status ConvertGames(ChosenGames& games, const LabelOptions& options, RecordFolder& folder,
                          const BackendLoader& loader, const Notifier& notify,
                          const std::stop_token& stop);

}  // namespace salvo
