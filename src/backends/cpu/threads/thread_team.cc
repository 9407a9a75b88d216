#include "backends/cpu/threads/thread_team.h"

#include <algorithm>
#include <thread>

#include "base/assert.h"

namespace salvo::cpu {
namespace {

// Some microseconds. After that, the thread that is awaited may have lost its core.
constexpr int kSpinsBeforeYielding = 20'000;

}  // namespace

void ThreadTeam::ParallelFor(size_t items, int parts, Task task, float* scratch) {
  SALVO_ASSERT(untaken_ == 0 && unfinished_ == 0);  // One leader, and one step at a time.
  task_ = &task;
  items_ = items;
  parts_ = static_cast<int>(std::min<size_t>(parts, items));
  unfinished_.store(parts_, std::memory_order_relaxed);
  untaken_.store(parts_, std::memory_order_release);
  while (TryPart(scratch)) {
  }
  for (int spins = 0; unfinished_.load(std::memory_order_acquire) > 0; ++spins) {
    if (spins > kSpinsBeforeYielding) std::this_thread::yield();
  }
}

void ThreadTeam::Help(float* scratch, absl::FunctionRef<bool()> leave) {
  for (int spins = 0; !leave(); spins = TryPart(scratch) ? 0 : spins + 1) {
    if (spins > kSpinsBeforeYielding) std::this_thread::yield();
  }
}

bool ThreadTeam::TryPart(float* scratch) {
  int part = untaken_.load(std::memory_order_relaxed);
  do {
    if (part == 0) return false;
  } while (!untaken_.compare_exchange_weak(part, part - 1, std::memory_order_acquire,
                                           std::memory_order_relaxed));
  (*task_)(items_ * (parts_ - part) / parts_, items_ * (parts_ - part + 1) / parts_, scratch);
  unfinished_.fetch_sub(1, std::memory_order_release);
  return true;
}

}  // namespace salvo::cpu
