// A library opened at run time. It stays open until the process ends.
#pragma once

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"

namespace salvo {

class SharedLibrary {
 public:
  // This system's name for the library's file: "libz.so" or "z.dll" for "z".
  static std::string FileName(const std::string& library);
  // A bare name is looked for beside the program and in `lib` there. Any other stays as it is.
  static std::filesystem::path Locate(const std::string& name);

  // What Locate does not find is left to the system's path.
  // With `global`, the plug-ins that it opens can use its symbols.
  static absl::StatusOr<SharedLibrary> Open(const std::string& name, bool global = false);

  template <typename Function>
  absl::Status Find(const char* name, Function*& function) const {
    const absl::StatusOr<void*> address = AddressOf(name);
    if (address.ok()) function = reinterpret_cast<Function*>(*address);
    return address.status();
  }

  // As Locate gave it.
  const std::filesystem::path& path() const { return path_; }

 private:
  SharedLibrary(std::filesystem::path path, void* handle)
      : path_(std::move(path)), handle_(handle) {}
  absl::StatusOr<void*> AddressOf(const char* name) const;

  std::filesystem::path path_;
  void* handle_;
};

}  // namespace salvo
