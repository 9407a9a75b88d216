// Generates the legal moves of a position.
#pragma once

#include <array>

#include "chess/position.h"

namespace chess {

// The legal moves of a position, always in the same order.
class LegalMoves {
 public:
  // Fifteen queens with 27 moves each, and a king that may castle.
  static constexpr int kCapacity = 15 * 27 + 10;

  explicit LegalMoves(const Position& position);

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  Move operator[](int index) const { return moves_[index]; }
  const Move* data() const { return moves_.data(); }
  const Move* begin() const { return moves_.data(); }
  const Move* end() const { return moves_.data() + size_; }

 private:
  std::array<Move, kCapacity> moves_;
  int size_;
};

// Faster than listing them.
int CountLegalMoves(const Position& position);

}  // namespace chess
