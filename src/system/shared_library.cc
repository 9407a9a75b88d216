#include "system/shared_library.h"

#include <dlfcn.h>

namespace salvo {

absl::StatusOr<SharedLibrary> SharedLibrary::Open(const std::string& name, bool global) {
  void* const handle = dlopen(name.c_str(), RTLD_NOW | (global ? RTLD_GLOBAL : RTLD_LOCAL));
  if (!handle) return absl::FailedPreconditionError(dlerror());
  return SharedLibrary(handle);
}

absl::StatusOr<void*> SharedLibrary::AddressOf(const char* name) const {
  void* const address = dlsym(handle_, name);
  if (!address) return absl::FailedPreconditionError(dlerror());
  return address;
}

}  // namespace salvo
