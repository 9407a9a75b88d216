#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "chess/position.h"

namespace chess {

// For the side to move. A cursed win or blessed loss is a draw by the fifty-move rule.
enum class Wdl { kLoss, kBlessedLoss, kDraw, kCursedWin, kWin };

constexpr Wdl ForOpponent(Wdl wdl) { return static_cast<Wdl>(4 - static_cast<int>(wdl)); }

// Syzygy tables, through Fathom. Its state is global: the files stay mapped until another of these
// is made, and only the newest may be used. Any thread may probe.
class Tablebases {
 public:
  struct Inventory {
    int wdl_files = 0;
    int dtz_files = 0;
    int most_pieces = 0;
    std::vector<std::string> faults;  // Each names a folder or file, and why it is not used.
  };

  struct MoveResult {
    Move move;
    Wdl wdl;  // For the mover, given the halfmove clock.
    int dtz;  // Plies to the next capture, pawn move or mate, counting this one.
  };

  // The folders are separated by colons.
  explicit Tablebases(const std::string& folders);

  const Inventory& inventory() const { return inventory_; }
  // Whether the position is small enough, and without castling rights. Its table may still be
  // absent.
  bool Covers(const Position& position) const {
    return Count(position.occupied()) <= inventory_.most_pieces && !position.castling_rooks();
  }

  // As if the halfmove clock were 0.
  std::optional<Wdl> ProbeWdl(const Position& position) const;
  // Every legal move, or nothing if a table is absent.
  std::vector<MoveResult> ProbeDtz(const Position& position) const;

 private:
  Inventory inventory_;
  // Debian builds Fathom without the lock that guards a table's first use.
  mutable std::mutex mutex_;
};

}  // namespace chess
