// Another program, spoken to in lines over its standard input and output. No shell is involved.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace salvo {

class ChildProcess {
 public:
  static absl::StatusOr<std::unique_ptr<ChildProcess>> Start(std::vector<std::string> command);

  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  // Kills it.
  ~ChildProcess();

  // A child that has gone shows in the next read.
  void Send(std::string_view text) const;
  // Without its ending. Fails if the child has gone, is silent for that long, or passes 1 MiB.
  absl::StatusOr<std::string> ReadLine(std::chrono::milliseconds patience);

 private:
  struct Native;

  explicit ChildProcess(std::shared_ptr<Native> native) : native_(std::move(native)) {}

  // How many bytes came, which is 0 if the child has gone. Nothing if it stays silent.
  std::optional<size_t> Receive(std::span<char> bytes, std::chrono::milliseconds patience) const;

  std::shared_ptr<Native> native_;
  std::string received_;
};

}  // namespace salvo
