#include "cli/progress_line.h"

#include <iostream>

#include "absl/strings/str_format.h"
#include "cli/subcommands.h"
#include "system/terminal.h"

namespace salvo {

void ProgressLine::Show(double done, const std::string& text) {
  using namespace std::chrono_literals;
  static const bool redraws = StandardErrorIsTerminal();
  const std::lock_guard lock(mutex_);
  const Clock::time_point now = Clock::now();
  if (done < std::exchange(done_, done)) std::tie(began_, done_at_first_) = std::pair(now, done);
  if (now - shown_ < (redraws ? 200ms : 10s)) return;
  shown_ = now;
  std::string line = text;
  if (done > done_at_first_) {
    constexpr size_t kWidth = 10;
    const size_t filled = std::min(static_cast<size_t>(done * kWidth), kWidth);
    const auto left = static_cast<int64_t>(std::chrono::duration<double>(now - began_).count() *
                                           std::max(1 - done, 0.0) / (done - done_at_first_));
    line = absl::StrFormat("[%-10s] %d:%02d:%02d left, %s", std::string(filled, '#'), left / 3600,
                           left / 60 % 60, left % 60, text);
  }
  // Without wrapping, which would leave a part behind.
  std::cerr << (redraws ? "\r\x1b[K\x1b[?7l" + line + "\x1b[?7h" : line + "\n");
  drawn_ = redraws;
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

void ProgressLine::Erase() {
  if (std::exchange(drawn_, false)) std::cerr << "\r\x1b[K";
}

}  // namespace salvo
