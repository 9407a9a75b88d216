// Finds the games in a stream of PGN, as sites, databases and people write it.
#pragma once

#include <istream>
#include <optional>
#include <string>

#include "chess/pgn_parser.h"

namespace chess {

// A broken game ends where the next begins, and so costs only itself. Titles between games are left
// out.
class PgnReader {
 public:
  // Far above the longest real games, and small enough to keep twice that in memory.
  static constexpr size_t kMaxGameBytes = 4 << 20;

  explicit PgnReader(std::istream& in) : in_(in) {}

  // Nothing at the end.
  std::optional<GameText> NextText();
  // The same, parsed.
  std::optional<absl::StatusOr<PgnGame>> Next();

 private:
  // The unread text, up to one byte more than a game may have.
  absl::string_view Window();

  std::istream& in_;
  std::string buffer_;
  size_t unread_ = 0;  // Where in the buffer the window starts.
  int64_t line_ = 1;
  int64_t games_ = 0;
  size_t unreadable_bytes_ = 0;  // Since the last game.
  bool in_overlong_game_ = false;
};

}  // namespace chess
