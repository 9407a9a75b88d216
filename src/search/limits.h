// What a search is asked: when to end, and which moves to consider.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <vector>

#include "chess/types.h"

namespace salvo {

using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::milliseconds;

// The arguments of a `go`. The first limit that is met ends the search.
struct Limits {
  bool has_clock() const { return time_left[0] || time_left[1]; }
  bool has_fixed_limit() const { return move_time || nodes || evaluations || depth || mate; }

  Clock::time_point start = Clock::now();
  std::array<std::optional<Milliseconds>, 2> time_left;  // By colour.
  std::array<Milliseconds, 2> increment{};
  std::optional<int64_t> moves_to_go;
  std::optional<Milliseconds> move_time;
  std::optional<int64_t> nodes;  // Counting those kept from earlier searches.
  std::optional<int64_t> evaluations;
  std::optional<int64_t> depth;
  std::optional<int64_t> mate;
  bool infinite = false;
  bool ponder = false;
  std::vector<chess::Move> search_moves;  // Empty for all.
};

}  // namespace salvo
