// lc0's ways to turn a game into planes. A network's file says by number which it was trained on.
#pragma once

#include <optional>

namespace salvo {

struct InputFormat {
  // Formats 1 to 5 each add one trait to the one before. Adding 128 to the last two shows the
  // color.
  static std::optional<InputFormat> FromNumber(int number) {
    if ((number < 1 || number > 5) && number != 132 && number != 133) return std::nullopt;
    const int base = number % 128;
    return InputFormat{number, base >= 2, base >= 3, base >= 4, base >= 5, number > 128};
  }

  float ClockValue(int plies) const {
    return static_cast<float>(plies) / (clock_in_hundreds ? 100 : 1);
  }

  int number = 1;
  bool castling_by_rook = false;  // Marks the rooks instead of filling a plane for each right.
  bool canonical = false;         // Turns the board, and drops history that cannot recur.
  bool clock_in_hundreds = false;
  bool repetitions_only = false;  // Of earlier positions, keeps those that were repetitions.
  bool shows_color = false;       // For canonical formats; the others always do.
};

}  // namespace salvo
