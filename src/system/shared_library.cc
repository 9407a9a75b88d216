#include "system/shared_library.h"

#include "base/status_macros.h"
#include "system/machine.h"
#include "system/native.h"

namespace salvo {

std::string SharedLibrary::FileName(const std::string& library) {
  return native::LibraryFileName(library);
}

std::filesystem::path SharedLibrary::Locate(const std::string& name) {
  if (std::filesystem::path(name).has_parent_path()) return name;
  for (const char* folder : {".", "lib"}) {
    // A library looks for its own parts beside the path that opened it, so links are followed.
    std::error_code error;
    auto path = std::filesystem::canonical(ExecutableDirectory() / folder / name, error);
    if (!error) return path;
  }
  return name;
}

absl::StatusOr<SharedLibrary> SharedLibrary::Open(const std::string& name, bool global) {
  const std::filesystem::path path = Locate(name);
  ASSIGN_OR_RETURN(void* const handle, native::OpenLibrary(path, global));
  return SharedLibrary(path, handle);
}

absl::StatusOr<void*> SharedLibrary::AddressOf(const char* name) const {
  void* const address = native::FindSymbol(handle_, name);
  if (!address) return absl::FailedPreconditionError(path_.string() + " lacks " + name);
  return address;
}

}  // namespace salvo
