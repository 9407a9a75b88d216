// Writes analysed games, one at a time, as PGN, as lines of JSON and as a web page.
#pragma once

#include <string>

#include "analysis/analysed_game.h"
#include "games/game_files.h"
#include "search/options/engine_options.h"
#include "system/files.h"

namespace salvo {

// Each is empty if it is not wanted, and "-" for the standard output.
struct AnalysisPaths {
  std::string pgn;
  std::string json;  // An object for each position that has a verdict.
  std::string html;  // A page that needs no other file.
};

// In the JSON and the page, bytes that are not UTF-8 become U+FFFD.
class AnalysisWriter {
 public:
  explicit AnalysisWriter(AnalysisPaths paths) : paths_(std::move(paths)) {}

  // Refuses outputs that are among the games, or are the engine's network or tablebases.
  absl::Status Open(const games::GameFiles& games, const EngineOptions& engine);
  absl::Status Write(const AnalysedGame& game);
  // Makes each file appear that has had no fault. Without any game, older files stay as they were.
  absl::Status Commit();

 private:
  AnalysisPaths paths_;
  OutputFile pgn_;
  OutputFile json_;
  OutputFile html_;
  int64_t games_ = 0;
};

}  // namespace salvo
