// Perft, the usual test and benchmark of a move generator.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stop_token>
#include <vector>

#include "chess/position.h"

namespace chess {

// Counts the move sequences of a given length, remembering subtrees that it has seen.
class Perft {
 public:
  // The table takes 16 bytes an entry. Once a stop is requested, counts mean nothing.
  explicit Perft(int log2_entries = 20, std::stop_token stop = {})
      : table_(size_t{1} << log2_entries), stop_(std::move(stop)) {}

  uint64_t Count(const Position& position, int depth);

 private:
  struct Entry {
    uint64_t key = 0;
    uint64_t count = 0;
  };

  std::vector<Entry> table_;
  std::stop_token stop_;
};

}  // namespace chess
