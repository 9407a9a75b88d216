// Proven results (mates, draws and tablebase wins), with their distance, in one byte.
#pragma once

#include <algorithm>
#include <cstdint>

#include "chess/game.h"
#include "chess/tablebases.h"
#include "neural/evaluation.h"

namespace salvo {

// What is certain about a position or move, for the side to move.
class Proof {
 public:
  Proof() = default;  // Nothing.
  static Proof Draw() { return Proof(kDraw); }
  static Proof Of(chess::Ending ending) {
    if (ending == chess::Ending::kNone) return {};
    return Proof(ending == chess::Ending::kCheckmate ? kMated : kDraw);
  }
  static Proof Of(chess::Wdl wdl) {
    if (wdl == chess::Wdl::kWin) return Proof(kLostByTable + 1);
    return Proof(wdl == chess::Wdl::kLoss ? kLostByTable : kDraw);
  }

  bool known() const { return code_ != kUnknown; }
  bool decisive() const { return code_ >= kMated; }
  bool is_mate() const { return decisive() && code_ < kLostByTable; }
  bool wins() const { return decisive() && code_ % 2 == 1; }
  bool loses() const { return decisive() && code_ % 2 == 0; }
  // Until mate, or until the tables. Only if decisive.
  int plies() const { return code_ - (is_mate() ? kMated : kLostByTable); }
  // Negative for the side that is mated. Only if it is a mate.
  int moves_to_mate() const { return (wins() ? 1 : -1) * ((plies() + 1) / 2); }

  // Higher for quicker wins and slower losses, with mates quickest. 0 for everything else.
  int merit() const {
    if (!decisive()) return 0;
    return wins() ? 256 - code_ : code_ - 256;
  }

  // Only if known.
  Value value() const {
    if (!decisive()) return {0, 1, 0};
    return {wins() ? 1.0f : -1.0f, 0, static_cast<float>(plies())};
  }

  // The same result of the tables, by a way that is not known.
  Proof Distant() const { return decisive() ? Proof(UINT8_MAX - 1 + code_ % 2) : *this; }

  // A mate too far away to count goes on as a result of the tables, whose distance saturates.
  Proof OnePlyEarlier() const {
    if (!decisive()) return *this;
    return Proof(code_ == UINT8_MAX ? code_ - 1 : code_ + 1);
  }

 private:
  static constexpr int kUnknown = 0;
  static constexpr int kDraw = 1;
  static constexpr int kMated = 2;
  static constexpr int kLostByTable = 192;

  explicit Proof(int code) : code_(static_cast<uint8_t>(code)) {}

  uint8_t code_ = kUnknown;
};

}  // namespace salvo
