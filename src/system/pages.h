// Zeroed address space that takes memory only where it is touched, in huge pages if possible.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>

#include "absl/status/statusor.h"

namespace salvo {

class Pages {
 public:
  static absl::StatusOr<Pages> Reserve(size_t bytes);

  // None of it may be touched until GrowTo allows. Windows counts what may be touched as memory in
  // use, so this is for reservations that are mostly never needed.
  static absl::StatusOr<Pages> ReserveToGrow(size_t bytes);

  Pages() = default;

  // Allows the first `bytes`, from any thread. False if the system has no more memory.
  bool GrowTo(size_t bytes) { return bytes <= std::atomic_ref(usable_).load() || Commit(bytes); }

  template <typename T>
  T* as() const {
    return static_cast<T*>(start_);
  }

 private:
  struct Release {
    size_t bytes;
    void operator()(void* mapping) const;
  };

  bool Commit(size_t bytes);

  std::unique_ptr<void, Release> mapping_;
  void* start_ = nullptr;
  size_t size_ = 0;
  size_t usable_ = 0;
};

}  // namespace salvo
