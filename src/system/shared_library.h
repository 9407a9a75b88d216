// A library opened at run time. It stays open until the process ends.
#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace salvo {

class SharedLibrary {
 public:
  // A bare name is looked for beside the program, in `lib` there, and then on the system's path.
  // With `global`, the plug-ins that it opens can use its symbols.
  static absl::StatusOr<SharedLibrary> Open(const std::string& name, bool global = false);

  template <typename Function>
  absl::Status Find(const char* name, Function*& function) const {
    const absl::StatusOr<void*> address = AddressOf(name);
    if (address.ok()) function = reinterpret_cast<Function*>(*address);
    return address.status();
  }

 private:
  SharedLibrary(std::string name, void* handle) : name_(std::move(name)), handle_(handle) {}
  absl::StatusOr<void*> AddressOf(const char* name) const;

  std::string name_;
  void* handle_;
};

}  // namespace salvo
