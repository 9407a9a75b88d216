// Where self-play games start.
#pragma once

#include <vector>

#include "selfplay/selfplay_options.h"

namespace salvo {

// By Scharnagl's numbers from 0 to 959, in which 518 is the standard start.
chess::Position Chess960Start(int number);

// How each game begins, from its number and the seed alone.
class Openings {
 public:
  explicit Openings(const SelfPlayOptions& options);

  // It has only a start and moves, and the game is not over after them unless it was at the start.
  chess::PgnGame For(int64_t game) const;

 private:
  const SelfPlayOptions& options_;
  std::vector<size_t> order_;
};

}  // namespace salvo
