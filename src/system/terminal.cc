#include "system/terminal.h"

#include <semaphore.h>
#include <unistd.h>

#include <csignal>
#include <thread>

namespace salvo {
namespace {

// Posting it is one of the few things that a signal handler may do.
sem_t interrupts;

void OnInterrupt(int /*number*/) {
  sem_post(&interrupts);
  std::signal(SIGINT, SIG_DFL);
}

std::stop_token WatchSignals() {
  sem_init(&interrupts, /*pshared=*/0, /*value=*/0);
  std::stop_source source;
  std::thread([source]() mutable {
    while (sem_wait(&interrupts) != 0) continue;
    source.request_stop();
  }).detach();
  std::signal(SIGINT, OnInterrupt);
  std::signal(SIGTERM, OnInterrupt);
  // A limit on the size of files then fails the write, as a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);
  return source.get_token();
}

}  // namespace

std::stop_token CatchInterrupts() {
  static const std::stop_token token = WatchSignals();
  return token;
}

bool StandardErrorIsTerminal() { return isatty(STDERR_FILENO) != 0; }

}  // namespace salvo
