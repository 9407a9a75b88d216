// Zeroed address space that takes memory only where it is touched, in huge pages if possible.
#pragma once

#include <cstddef>
#include <memory>

#include "absl/status/statusor.h"

namespace salvo {

class Pages {
 public:
  static absl::StatusOr<Pages> Reserve(size_t bytes);

  Pages() = default;

  template <typename T>
  T* as() const {
    return static_cast<T*>(start_);
  }

 private:
  struct Unmap {
    size_t bytes;
    void operator()(void* mapping) const;
  };

  std::unique_ptr<void, Unmap> mapping_;
  void* start_ = nullptr;
};

}  // namespace salvo
