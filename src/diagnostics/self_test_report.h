// All that is worth knowing about a card, within a fixed time. Each check has a process of its own,
// so that a crash, a hang or a fault on the card costs only that line.
#pragma once

#include <chrono>

#include "diagnostics/self_test.h"

namespace salvo {

struct ReportOptions {
  std::string program;  // Salvo itself.
  std::string path;
  std::vector<std::string> shapes = {"bt4", "20x256"};
  std::chrono::milliseconds limit =
      std::chrono::seconds(460);  // Eight minutes, with some to spare.
  std::chrono::milliseconds limit_for_one = std::chrono::seconds(75);
};

// Prints the report as it grows. It is written even if checks fail, which is then an error too.
absl::Status WriteSelfTestReport(const ReportOptions& report, const SelfTestOptions& options,
                                 const Notifier& print);

}  // namespace salvo
