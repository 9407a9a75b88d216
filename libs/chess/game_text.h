// One game of a PGN file, or one line of an EPD file, that has been found but not yet parsed.
// Finding games is quick and goes through a file in order; parsing them may be spread over threads.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/status.h"

namespace chess {

struct GameText {
  std::string text;    // Its lines end in '\n'.
  int64_t line = 0;    // Where it starts in its file, from 1.
  int64_t number = 0;  // Among the games of its file, from 1.
  // The file breaks off at its end, or the next game begins on its last line.
  bool ends_abruptly = false;
  // Why it cannot be parsed, if that is known already. DataLoss if the file was given up here.
  absl::Status fault = {};
};

// The fault of text with a NUL in it.
inline absl::Status NotText() {
  return absl::InvalidArgumentError("it is damaged or not text (UTF-16 needs --encoding=UTF-16)");
}

// Holes in a damaged download are shorter than this, and a file that is not games at all is not
// read to its end.
inline constexpr size_t kMaxUnreadableBytes = 64 << 20;
inline absl::Status GaveUp() {
  return absl::DataLossError("64 MiB in a row cannot be read, so the rest was not tried");
}

}  // namespace chess
