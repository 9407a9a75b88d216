// Times a backend by batch size, as lc0's `backendbench` does.
#pragma once

#include "base/notifier.h"
#include "chess/game.h"
#include "neural/backend.h"

namespace salvo {

struct BackendBenchmarkOptions {
  int threads = 1;  // That submit batches at once.
  int batches = 100;
  int start_size = 1;
  int max_size = 256;
  int step = 1;
  bool header_only_once = false;
  bool suggests = false;  // A batch size, at the end.
  bool trace = false;
  bool peak = false;
};

// Evaluates the game's present position, which must have a move, and prints a table line by line.
absl::Status BenchmarkBackend(Backend& backend, const chess::Game& game,
                              const BackendBenchmarkOptions& options, const Notifier& print);

}  // namespace salvo
