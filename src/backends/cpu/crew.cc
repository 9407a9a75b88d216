#include "backends/cpu/crew.h"

#include <algorithm>
#include <thread>

namespace salvo::cpu {
namespace {

// Then whoever is awaited may have lost its core.
constexpr int kSpinsBeforeYielding = 20'000;

}  // namespace

void Crew::Split(size_t items, int parts, Task task, float* room) {
  task_ = &task;
  items_ = items;
  parts_ = static_cast<int>(std::min<size_t>(parts, items));
  unfinished_.store(parts_, std::memory_order_relaxed);
  untaken_.store(parts_, std::memory_order_release);
  while (TryPart(room)) {
  }
  for (int spins = 0; unfinished_.load(std::memory_order_acquire) > 0; ++spins) {
    if (spins > kSpinsBeforeYielding) std::this_thread::yield();
  }
}

void Crew::Help(float* room, absl::FunctionRef<bool()> leave) {
  for (int spins = 0; !leave(); spins = TryPart(room) ? 0 : spins + 1) {
    if (spins > kSpinsBeforeYielding) std::this_thread::yield();
  }
}

bool Crew::TryPart(float* room) {
  int part = untaken_.load(std::memory_order_relaxed);
  do {
    if (part == 0) return false;
  } while (!untaken_.compare_exchange_weak(part, part - 1, std::memory_order_acquire,
                                           std::memory_order_relaxed));
  (*task_)(items_ * (parts_ - part) / parts_, items_ * (parts_ - part + 1) / parts_, room);
  unfinished_.fetch_sub(1, std::memory_order_release);
  return true;
}

}  // namespace salvo::cpu
