#include "system/shared_library.h"

#include "base/status_macros.h"
#include "system/machine.h"
#include "system/native.h"

namespace salvo {
namespace {

std::filesystem::path FindLibrary(const std::filesystem::path& name) {
  if (name.has_parent_path()) return name;
  for (const char* folder : {".", "lib"}) {
    // A library looks for its own parts beside the path that opened it, so links are followed.
    std::error_code error;
    auto path = std::filesystem::canonical(ExecutableDirectory() / folder / name, error);
    if (!error) return path;
  }
  return name;
}

}  // namespace

absl::StatusOr<SharedLibrary> SharedLibrary::Open(const std::string& name, bool global) {
  ASSIGN_OR_RETURN(void* const handle, native::OpenLibrary(FindLibrary(name), global));
  return SharedLibrary(name, handle);
}

absl::StatusOr<void*> SharedLibrary::AddressOf(const char* name) const {
  void* const address = native::FindSymbol(handle_, name);
  if (!address) return absl::FailedPreconditionError(name_ + " lacks " + name);
  return address;
}

}  // namespace salvo
