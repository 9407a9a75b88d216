// A library opened at run time. It stays open until the process ends.
#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace salvo {

class SharedLibrary {
 public:
  // With `global`, the plug-ins that it opens can use its symbols.
  static absl::StatusOr<SharedLibrary> Open(const std::string& name, bool global = false);

  template <typename Function>
  absl::Status Find(const char* name, Function*& function) const {
    const absl::StatusOr<void*> address = AddressOf(name);
    if (address.ok()) function = reinterpret_cast<Function*>(*address);
    return address.status();
  }

 private:
  explicit SharedLibrary(void* handle) : handle_(handle) {}
  absl::StatusOr<void*> AddressOf(const char* name) const;

  void* handle_;
};

}  // namespace salvo
