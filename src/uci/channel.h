// The engine's side of the conversation, and its log. Any thread may use it.
#pragma once

#include <fstream>
#include <mutex>
#include <ostream>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "base/notifier.h"

namespace salvo {

class Channel {
 public:
  // Notices and errors also go to `aside`: most GUIs and bots hide `info string`, but show the
  // standard error.
  Channel(std::ostream& out, Notifier aside) : out_(out), aside_(std::move(aside)) {}

  // The lines stay together.
  void Send(const std::vector<std::string>& lines);
  // These may quote the user: the text is kept to one short line that no GUI takes for a result.
  void Notice(const std::string& text);
  void Error(const absl::Status& error);

  // Appends to the file; "<stderr>" is the standard error and "" is no log.
  absl::Status LogTo(const std::string& path);
  void LogReceived(const std::string& line);

 private:
  void Log(const char* direction, const std::string& line);

  std::mutex mutex_;
  std::ostream& out_;
  Notifier aside_;
  std::string log_path_;
  std::ofstream log_file_;
  std::ostream* log_ = nullptr;
};

}  // namespace salvo
