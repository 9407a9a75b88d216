#include "cli/progress_line.h"

#include <iostream>

#include "absl/strings/str_format.h"
#include "cli/subcommands.h"

namespace salvo {

void ProgressLine::Show(double done, const std::string& text) {
  // Often enough to look alive on a terminal, and seldom enough not to fill a log.
  constexpr std::chrono::milliseconds kRedrawInterval(200), kLogInterval(10'000);
  const std::lock_guard lock(mutex_);
  const Clock::time_point now = Clock::now();
  if (done < std::exchange(done_, done)) {
    began_ = now;
    done_at_first_ = done;
  }
  if (now - shown_ < (redraws_ ? kRedrawInterval : kLogInterval)) return;
  shown_ = now;
  std::string line = text;
  if (done > done_at_first_) {
    constexpr size_t kWidth = 10;
    const size_t filled = std::min(static_cast<size_t>(done * kWidth), kWidth);
    const double seconds = std::chrono::duration<double>(now - began_).count();
    const double pace = (done - done_at_first_) / seconds;
    const auto left = static_cast<int64_t>(std::max(1 - done, 0.0) / pace);
    line = absl::StrFormat("[%-10s] %d:%02d:%02d left, %s", std::string(filled, '#'), left / 3600,
                           left / 60 % 60, left % 60, text);
  }
  // The codes erase the line and turn wrapping off and on, as a wrapped part could not be erased.
  std::cerr << (redraws_ ? "\r\x1b[K\x1b[?7l" + line + "\x1b[?7h" : line + "\n");
  drawn_ = redraws_;
}

void ProgressLine::Notice(const std::string& text) {
  const std::lock_guard lock(mutex_);
  Erase();
  PrintNotice(text);
}

void ProgressLine::Result(const std::string& text) {
  const std::lock_guard lock(mutex_);
  Erase();
  std::cout << text + "\n" << std::flush;
}

void ProgressLine::Clear() {
  const std::lock_guard lock(mutex_);
  Erase();
}

void ProgressLine::Erase() {
  if (std::exchange(drawn_, false)) std::cerr << "\r\x1b[K";
}

}  // namespace salvo
