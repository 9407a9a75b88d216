// The cache of network evaluations.
#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "neural/evaluation.h"
#include "system/pages.h"

namespace salvo {

// Evaluations by key, shared between threads without a lock. An entry takes one slot, or several
// in a row if it has over 49 moves. A newer entry overwrites an older one.
class Cache {
 public:
  static constexpr size_t kSlotBytes = 64;

  static absl::StatusOr<Cache> Create(size_t slots);

  Cache() = default;

  size_t slots() const { return slots_; }

  void Prefetch(uint64_t key) const { __builtin_prefetch(Slot(key, 0)); }
  bool Find(uint64_t key, int move_count, Evaluation& evaluation) const;
  void Insert(uint64_t key, const Evaluation& evaluation);

  // The first searches would otherwise spend their time waiting for the system to find the pages.
  // It must be empty.
  void Touch();

  // Takes no time: the old entries merely stop matching. No other thread may be using the cache.
  void Clear() { ++generation_; }

 private:
  uint64_t* Slot(uint64_t key, size_t part) const;
  uint64_t Check(uint64_t key, size_t part, const uint64_t* payload) const;

  Pages memory_;
  size_t slots_ = 0;
  uint64_t generation_ = 1;
};

}  // namespace salvo
