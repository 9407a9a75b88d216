#pragma once

#include <istream>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "chess/pgn.h"

namespace chess {

// Reads games one at a time, as sites and databases export them. The moves of variations are kept
// as text and not checked.
class PgnReader {
 public:
  static constexpr size_t kMaxGameBytes = 4 << 20;
  static constexpr size_t kMaxPlies = 20'000;
  static constexpr size_t kMaxTags = 256;
  static constexpr int kMaxNesting = 256;

  explicit PgnReader(std::istream& in) : in_(in) {}

  // Nothing at the end. An error names the game, the line and the cause; the next call goes on with
  // the game after it, unless the file is not text.
  std::optional<absl::StatusOr<PgnGame>> Next();

 private:
  class GameBuilder;

  // False at the end.
  bool FillLine(GameBuilder& game);
  // These take something off the line. False means that it belongs to the next game.
  bool TakeTag(GameBuilder& game);
  bool TakeComment(GameBuilder& game);
  bool TakeWord(GameBuilder& game);

  std::istream& in_;
  std::string line_;
  absl::string_view rest_;
  int line_number_ = 0;
  int games_ = 0;
  bool gave_up_ = false;
};

}  // namespace chess
