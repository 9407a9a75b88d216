// Shows how far a long command has come.
#pragma once

#include <chrono>
#include <mutex>
#include <string>

#include "system/terminal.h"

namespace salvo {

// Progress on the standard error: one line that is redrawn on a terminal, and otherwise a new one
// now and then. Any thread may use it.
class ProgressLine {
 public:
  ~ProgressLine() { Erase(); }

  // `done` runs from 0 to 1, or is negative if the end is not known. The time left goes by the pace
  // since it last fell.
  void Show(double done, const std::string& text);
  // These keep out of the line's way.
  void Notice(const std::string& text);
  void Result(const std::string& text);
  // Before anything else is printed. The next Show brings the line back.
  void Clear();

 private:
  using Clock = std::chrono::steady_clock;

  void Erase();

  const bool redraws_ = StandardErrorIsTerminal();
  std::mutex mutex_;
  Clock::time_point shown_ = Clock::now();
  Clock::time_point began_;
  double done_at_first_ = 0;
  double done_ = 2;  // More than any, so that the first call sets the pace.
  bool drawn_ = false;
};

}  // namespace salvo
