#include "system/terminal.h"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <iostream>
#include <thread>

#include "system/native.h"

namespace salvo {
namespace {

// Posting it is one of the few things that a signal handler may do.
sem_t interrupts;
std::atomic<bool> catches_interrupts = false;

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
  native::HandleInterrupts(OnInterrupt);
  catches_interrupts = true;
  return source.get_token();
}

// Any thread may write to it, as the C stream has a lock.
class CheckedOutput : public std::streambuf {
 public:
  explicit CheckedOutput(FILE* stream) : stream_(stream) {}

  bool failed() const { return failed_; }

 private:
  std::streamsize xsputn(const char* text, std::streamsize size) override {
    std::fwrite(text, 1, size, stream_);
    Check();
    return size;
  }
  int overflow(int byte) override {
    const auto letter = static_cast<char>(byte);
    return static_cast<int>(xsputn(&letter, byte == EOF ? 0 : 1));
  }
  int sync() override {
    std::fflush(stream_);
    Check();
    return 0;
  }

  void Check() {
    if (!std::ferror(stream_) || failed_.exchange(true)) return;
    std::fprintf(stderr, "salvo: cannot write the standard output: %s\n", std::strerror(errno));
    if (!catches_interrupts) std::_Exit(1);
    sem_post(&interrupts);
  }

  FILE* stream_;
  std::atomic<bool> failed_ = false;
};

}  // namespace

std::stop_token CatchInterrupts() {
  static const std::stop_token token = WatchSignals();
  return token;
}

bool RunWithCheckedOutput(absl::FunctionRef<void()> command) {
  CheckedOutput output(native::TakeStandardStreams());
  std::streambuf* const unchecked = std::cout.rdbuf(&output);
  command();
  output.pubsync();
  std::cout.rdbuf(unchecked);
  return !output.failed();
}

bool StandardOutputIsTerminal() { return isatty(STDOUT_FILENO) != 0; }

bool StandardErrorIsTerminal() { return isatty(STDERR_FILENO) != 0; }

}  // namespace salvo
