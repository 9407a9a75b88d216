// Writes analysed games, one at a time, as PGN, as lines of JSON and as a web page.
#pragma once

#include <string>

#include "analysis/analysis.h"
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
  // The page takes the side of `player`, which may be empty.
  AnalysisWriter(AnalysisPaths paths, std::string player)
      : paths_(std::move(paths)), player_(std::move(player)) {}

  // Refuses outputs, the graph among them, that are games, networks or tablebases which are read.
  absl::Status Open(const games::GameFiles& games, const AnalysisOptions& options);
  absl::Status Write(const AnalysedGame& game);
  // Makes each file appear that has had no fault. Without any game, older files stay as they were.
  absl::Status Commit();

  int64_t games_of_player() const { return games_of_player_; }

 private:
  AnalysisPaths paths_;
  std::string player_;
  bool lists_lines_ = false;
  OutputFile pgn_;
  OutputFile json_;
  OutputFile html_;
  int64_t games_ = 0;
  int64_t games_of_player_ = 0;
};

}  // namespace salvo
