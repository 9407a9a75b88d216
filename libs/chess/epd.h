#pragma once

#include <istream>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "chess/position.h"

namespace chess {

struct EpdRecord {
  // Its `id`, or else its line.
  std::string Name() const;

  int line = 0;  // From 1.
  Position position;
  // By opcode in lower case, with the operands unquoted.
  std::map<std::string, std::vector<std::string>> operations;
};

inline constexpr size_t kMaxEpdLineBytes = 1 << 16;

// A position a line, with or without move counters. Skips blank lines, comments that start with '#'
// or ';' or "//", and titles before the first position. The errors name the line.
absl::StatusOr<std::vector<EpdRecord>> ReadEpd(std::istream& in);

}  // namespace chess
