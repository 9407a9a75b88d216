// EPD files: a position a line, with or without move counters, and then any operations.
#pragma once

#include <istream>
#include <optional>

#include "absl/status/statusor.h"
#include "base/notifier.h"
#include "chess/game_text.h"
#include "chess/pgn.h"

namespace chess {

// Leaves out blank lines, comments that start with '#', ';' or "//", and titles before the first
// position.
class EpdReader {
 public:
  static constexpr size_t kMaxLineBytes = 1 << 16;

  explicit EpdReader(std::istream& in) : in_(in) {}

  // Nothing at the end.
  std::optional<GameText> NextText();

 private:
  std::istream& in_;
  int64_t line_ = 0;
  int64_t positions_ = 0;
  size_t unreadable_bytes_ = 0;  // Since the last position.
  bool after_non_text_ = false;
};

// Gives a game without moves, whose Event is the line's `id` or else its number. Errors and notices
// name the line.
absl::StatusOr<PgnGame> ParseEpd(const GameText& text,
                                 const salvo::Notifier& notify = salvo::IgnoreNotice);

// Whether the text starts with what could be the board of a FEN.
bool StartsWithBoard(absl::string_view text);

}  // namespace chess
