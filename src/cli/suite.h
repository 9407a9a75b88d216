// Test suites: positions with the moves or the mate that a search should find.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/notifier.h"
#include "chess/position.h"
#include "search/graph/node.h"

namespace salvo {

// A test position, and what solves it.
struct Problem {
  enum class Verdict { kSolved, kUnsolved, kFalseMate };

  // Of the edge that the search chose.
  Verdict Judge(const Edge& choice) const;

  std::string name;
  chess::Position position;
  std::vector<chess::Move> best = {};
  std::vector<chess::Move> to_avoid = {};
  int mate = 0;  // The shortest, in moves; negative if the side to move is mated.
};

// Reads an EPD file. A line that is broken, or has no `bm`, `am` or `dm`, is named and skipped.
absl::StatusOr<std::vector<Problem>> ReadSuite(const std::string& path, const std::string& encoding,
                                               const Notifier& notify);

}  // namespace salvo
