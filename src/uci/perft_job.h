// `go perft`, in Stockfish's layout. It counts in the background, so that a long count can be
// stopped.
#pragma once

#include <future>
#include <stop_token>

#include "chess/position.h"
#include "uci/channel.h"

namespace salvo {

class PerftJob {
 public:
  static constexpr int kMaxDepth = 12;

  // Returns when the count is done, or has turned out to be a long one. So a script may follow a
  // short count with `quit`.
  PerftJob(const chess::Position& position, int depth, bool chess960, Channel& channel);
  // Stops the count.
  ~PerftJob() { stop_.request_stop(); }

  void Wait() const { done_.wait(); }

 private:
  std::stop_source stop_;
  std::future<void> done_;
};

}  // namespace salvo
