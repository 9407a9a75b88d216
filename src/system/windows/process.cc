#include <fcntl.h>
#include <io.h>

#include <csignal>

#include "system/native.h"
#include "system/windows/handle.h"
// It needs the header above.
#include <timeapi.h>

namespace salvo::native {

void* Reserve(size_t bytes) { return VirtualAlloc(nullptr, bytes, MEM_RESERVE, PAGE_READWRITE); }

bool Commit(void* start, size_t bytes) {
  return VirtualAlloc(start, bytes, MEM_COMMIT, PAGE_READWRITE) != nullptr;
}

void Release(void* start, size_t /*bytes*/) { VirtualFree(start, 0, MEM_RELEASE); }

std::string LibraryFileName(const std::string& library) { return library + ".dll"; }

absl::StatusOr<void*> OpenLibrary(const std::filesystem::path& path, bool /*global*/) {
  // A damaged file would otherwise bring up a dialogue, and hang the engine behind its GUI.
  SetThreadErrorMode(SEM_FAILCRITICALERRORS, nullptr);
  // cuDNN and ONNX Runtime open their own parts by name, long after this call.
  if (path.has_parent_path()) SetDllDirectoryW(path.parent_path().c_str());
  void* const library = LoadLibraryW(std::filesystem::path(path).make_preferred().c_str());
  if (library) return library;
  const std::string cause = GetLastError() == ERROR_MOD_NOT_FOUND
                                ? "it, or a library that it needs, was not found"
                                : LastError().message();
  return absl::FailedPreconditionError(path.string() + ": " + cause);
}

void* FindSymbol(void* library, const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library), name));
}

// Only server processors have them, and they have not been tried under Windows.
bool PermitTileRegisters() { return false; }

FILE* TakeStandardStreams() {
  for (FILE* stream : {stdin, stdout, stderr}) _setmode(_fileno(stream), O_BINARY);
  // The console belongs to the shell, which wants its own code page back.
  static const UINT shells_code_page = GetConsoleOutputCP();
  SetConsoleOutputCP(CP_UTF8);
  std::atexit([] { SetConsoleOutputCP(shells_code_page); });
  // The progress line moves the cursor.
  if (DWORD mode = 0; GetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), &mode)) {
    SetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
  }
  // Waits would otherwise end on a tick of 16 ms, which is too coarse for a bullet game.
  timeBeginPeriod(1);
  return stdout;
}

void HandleInterrupts(void (*handler)(int)) {
  std::signal(SIGINT, handler);
  std::signal(SIGBREAK, handler);
}

}  // namespace salvo::native
