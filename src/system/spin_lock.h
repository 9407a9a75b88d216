// A one-byte lock for sections of a few hundred cycles. It soon yields, since the holder may have
// lost its core to a network evaluation.
#pragma once

#include <atomic>
#include <thread>

#include "base/assert.h"

namespace salvo {

class SpinLock {
 public:
  bool try_lock() { return !held_.exchange(true, std::memory_order_acquire); }
  void lock() {
    while (!try_lock()) {
      for (int spins = 0; held_.load(std::memory_order_relaxed); ++spins) {
        if (spins > kSpinsBeforeYielding) std::this_thread::yield();
      }
    }
  }
  void unlock() {
    SALVO_ASSERT(held());
    held_.store(false, std::memory_order_release);
  }

  // By any thread. For assertions.
  bool held() const { return held_.load(std::memory_order_relaxed); }

 private:
  // A few microseconds, which is longer than any section that is running.
  static constexpr int kSpinsBeforeYielding = 4096;

  std::atomic<bool> held_ = false;
};

}  // namespace salvo
