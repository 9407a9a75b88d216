#include "system/child_process.h"

#include <array>

namespace salvo {

absl::StatusOr<std::string> ChildProcess::ReadLine(std::chrono::milliseconds patience) {
  size_t end = 0;
  while ((end = received_.find('\n')) == std::string::npos) {
    if (received_.size() > 1 << 20) return absl::DataLossError("it sent a line of over 1 MiB");
    std::array<char, 4096> bytes;
    const std::optional<size_t> count = Receive(bytes, patience);
    if (!count) return absl::DeadlineExceededError("it does not answer");
    if (count == 0) return absl::UnavailableError("it has exited");
    received_.append(bytes.data(), *count);
  }
  std::string line = received_.substr(0, end > 0 && received_[end - 1] == '\r' ? end - 1 : end);
  received_.erase(0, end + 1);
  return line;
}

}  // namespace salvo
