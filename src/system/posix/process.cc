#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "system/native.h"

namespace salvo::native {

void* Reserve(size_t bytes) {
  void* const start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return nullptr;
#ifdef MADV_HUGEPAGE
  madvise(start, bytes, MADV_HUGEPAGE);
#endif
  return start;
}

bool Commit(void* /*start*/, size_t /*bytes*/) { return true; }

// In pieces, as other threads cannot map memory meanwhile.
void Release(void* start, size_t bytes) {
  constexpr size_t kPiece = 64 << 20;
  for (size_t done = 0; done < bytes; done += kPiece) {
    munmap(static_cast<char*>(start) + done, std::min(kPiece, bytes - done));
  }
}

std::string LibraryFileName(const std::string& library) { return "lib" + library + ".so"; }

absl::StatusOr<void*> OpenLibrary(const std::filesystem::path& path, bool global) {
  void* const library = dlopen(path.c_str(), RTLD_NOW | (global ? RTLD_GLOBAL : RTLD_LOCAL));
  if (!library) return absl::FailedPreconditionError(dlerror());
  return library;
}

void* FindSymbol(void* library, const char* name) { return dlsym(library, name); }

bool PermitTileRegisters() {
#ifdef SYS_arch_prctl
  // Linux's ARCH_REQ_XCOMP_PERM and XFEATURE_XTILEDATA, which older headers lack.
  constexpr int kRequestPermission = 0x1023, kTileData = 18;
  return syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
#else
  return false;
#endif
}

FILE* TakeStandardStreams() {
  // The next file to be opened would take the number of a closed stream, and get what is printed.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
  // A limit on the size of files then fails the write, as a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);
  // What C libraries print, such as Fathom's complaints, must not land among the results.
  return std::exchange(stdout, stderr);
}

void HandleInterrupts(void (*handler)(int)) {
  std::signal(SIGINT, handler);
  std::signal(SIGTERM, handler);
  std::signal(SIGPIPE, SIG_IGN);
}

}  // namespace salvo::native
