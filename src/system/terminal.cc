#include "system/terminal.h"

#include <unistd.h>

#include <atomic>
#include <csignal>

namespace salvo {
namespace {

std::atomic<bool> interrupted = false;

void OnInterrupt(int /*number*/) {
  interrupted = true;
  std::signal(SIGINT, SIG_DFL);
}

}  // namespace

void CatchInterrupts() {
  std::signal(SIGINT, OnInterrupt);
  std::signal(SIGTERM, OnInterrupt);
  // A limit on the size of files then fails the write, as a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);
}

bool Interrupted() { return interrupted; }

bool StandardErrorIsTerminal() { return isatty(STDERR_FILENO) != 0; }

}  // namespace salvo
