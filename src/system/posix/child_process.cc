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

struct ChildProcess::Native {
  pid_t id;
  int socket;
};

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
  if (error == 0)
    return std::unique_ptr<ChildProcess>(
        new ChildProcess(std::make_shared<Native>(Native{id, ends[0]})));
  close(ends[0]);
  return absl::UnavailableError(std::generic_category().message(error));
}

ChildProcess::~ChildProcess() {
  kill(native_->id, SIGKILL);
  close(native_->socket);
  waitpid(native_->id, nullptr, 0);
}

void ChildProcess::Send(std::string_view text) const {
  while (!text.empty()) {
    const ssize_t sent = send(native_->socket, text.data(), text.size(), MSG_NOSIGNAL);
    if (sent < 0) return;
    text.remove_prefix(sent);
  }
}

std::optional<size_t> ChildProcess::Receive(std::span<char> bytes,
                                            std::chrono::milliseconds patience) const {
  pollfd wanted{native_->socket, POLLIN, 0};
  if (poll(&wanted, 1, static_cast<int>(patience.count())) <= 0) return std::nullopt;
  return std::max<ssize_t>(recv(native_->socket, bytes.data(), bytes.size(), 0), 0);
}

}  // namespace salvo
