// Lets idle cores help with each step of one pass through a network.
#pragma once

#include <atomic>
#include <cstddef>

#include "absl/functional/function_ref.h"

namespace salvo::cpu {

// Does the items from `first` to `end`, with working memory that belongs to the calling core.
using Task = absl::FunctionRef<void(size_t first, size_t end, float* scratch)>;

// Steps take microseconds, so helpers spin. They come and go at any time: the leader waits only for
// parts that somebody has begun.
class ThreadTeam {
 public:
  // With the leader.
  int size() const { return size_.load(std::memory_order_relaxed); }
  void Join() { ++size_; }
  void Leave() { --size_; }

  // For the leader. Returns once every part is done.
  void ParallelFor(size_t items, int parts, Task task, float* scratch);
  // Does parts until `leave` says so.
  void Help(float* scratch, absl::FunctionRef<bool()> leave);

 private:
  bool TryPart(float* scratch);

  std::atomic<int> size_ = 1;
  // Whoever has taken a part may read these, as the step cannot end without it.
  const Task* task_ = nullptr;
  size_t items_ = 0;
  int parts_ = 0;
  alignas(64) std::atomic<int> untaken_ = 0;
  alignas(64) std::atomic<int> unfinished_ = 0;
};

// The cores at work on one layer.
struct Threads {
  void ParallelFor(size_t items, Task task) const {
    if (size == 1 || items == 1) return task(0, items, scratch);
    team->ParallelFor(items, size, task, scratch);
  }

  float* scratch = nullptr;
  ThreadTeam* team = nullptr;
  int size = 1;
};

}  // namespace salvo::cpu
