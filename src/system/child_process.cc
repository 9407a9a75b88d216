#include "system/child_process.h"

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>

namespace salvo {

absl::StatusOr<std::unique_ptr<ChildProcess>> ChildProcess::Start(
    std::vector<std::string> command) {
  // Unlike a pipe, a socket can be written without the risk of a signal.
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return absl::UnavailableError(std::generic_category().message(errno));
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  std::vector<char*> words(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) words[i] = command[i].data();
  pid_t id = 0;
  const int error = posix_spawnp(&id, command[0].c_str(), &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (error == 0) return std::unique_ptr<ChildProcess>(new ChildProcess(id, ends[0]));
  close(ends[0]);
  return absl::UnavailableError(std::generic_category().message(error));
}

ChildProcess::~ChildProcess() {
  kill(id_, SIGKILL);
  close(socket_);
  waitpid(id_, nullptr, 0);
}

void ChildProcess::Send(std::string_view text) const {
  while (!text.empty()) {
    const ssize_t sent = send(socket_, text.data(), text.size(), MSG_NOSIGNAL);
    if (sent < 0) return;
    text.remove_prefix(sent);
  }
}

absl::StatusOr<std::string> ChildProcess::ReadLine(std::chrono::milliseconds patience) {
  size_t end = 0;
  while ((end = received_.find('\n')) == std::string::npos) {
    if (received_.size() > 1 << 20) return absl::DataLossError("it sent a line of over 1 MiB");
    pollfd wanted{socket_, POLLIN, 0};
    if (poll(&wanted, 1, static_cast<int>(patience.count())) <= 0) {
      return absl::DeadlineExceededError("it does not answer");
    }
    std::array<char, 4096> bytes;
    const ssize_t count = recv(socket_, bytes.data(), bytes.size(), 0);
    if (count <= 0) return absl::UnavailableError("it has exited");
    received_.append(bytes.data(), count);
  }
  std::string line = received_.substr(0, end > 0 && received_[end - 1] == '\r' ? end - 1 : end);
  received_.erase(0, end + 1);
  return line;
}

}  // namespace salvo
