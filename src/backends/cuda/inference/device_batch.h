// A batch in pinned memory, which takes the next stream of its backend when it is submitted.
#pragma once

#include <deque>
#include <mutex>

#include "backends/cuda/inference/stream_context.h"

namespace salvo::cuda {

// What the batches of one backend share.
struct StreamPool {
  int gpu = 0;
  std::vector<int> batch_sizes;  // Rising. A batch is padded to one, or split if it is too large.
  std::mutex mutex;              // Held while enqueueing.
  std::deque<StreamContext> streams;
  size_t turn = 0;
};

absl::StatusOr<std::unique_ptr<Batch>> NewDeviceBatch(StreamPool& pool, int capacity);

}  // namespace salvo::cuda
