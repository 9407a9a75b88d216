#include <fcntl.h>
#include <io.h>

#include <thread>

#include "absl/strings/str_cat.h"
#include "system/native.h"
#include "system/windows/handle.h"

namespace salvo::native {
namespace {

constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

HANDLE HandleOf(int descriptor) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is how the C library gives a handle.
  return reinterpret_cast<HANDLE>(_get_osfhandle(descriptor));
}

FileFacts FactsFrom(HANDLE file) {
  const DWORD type = file ? GetFileType(file) : FILE_TYPE_UNKNOWN;
  if (type == FILE_TYPE_UNKNOWN) return {};
  BY_HANDLE_FILE_INFORMATION facts;
  // Pipes have no identity to compare.
  if (type != FILE_TYPE_DISK || !GetFileInformationByHandle(file, &facts)) {
    return {FileFacts::kShared};
  }
  return {facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? FileFacts::kFolder : FileFacts::kFile,
          facts.dwVolumeSerialNumber, uint64_t{facts.nFileIndexHigh} << 32 | facts.nFileIndexLow};
}

std::error_code OpenToWrite(const std::filesystem::path& path, DWORD sharing, DWORD creation,
                            DWORD flags, int& descriptor) {
  Handle file =
      Own(CreateFileW(path.c_str(), GENERIC_WRITE, sharing, nullptr, creation, flags, nullptr));
  if (!file)
    return GetLastError() == ERROR_SHARING_VIOLATION ? make_error_code(kBusy) : LastError();
  descriptor = _open_osfhandle(reinterpret_cast<intptr_t>(file.release()), O_WRONLY | O_BINARY);
  return {descriptor < 0 ? errno : 0, std::generic_category()};
}

}  // namespace

FileFacts FactsOf(const std::filesystem::path& path) {
  // Opening a named pipe would use up its one connection.
  if (path.native().starts_with(LR"(\\.\pipe\)")) return {FileFacts::kShared};
  // Without this flag a folder does not open.
  return FactsFrom(Own(CreateFileW(path.c_str(), 0, kShareAll, nullptr, OPEN_EXISTING,
                                   FILE_FLAG_BACKUP_SEMANTICS, nullptr))
                       .get());
}

FileFacts FactsOf(int descriptor) { return FactsFrom(HandleOf(descriptor)); }

bool IsSameName(const std::filesystem::path& a, const std::filesystem::path& b) {
  return CompareStringOrdinal(a.lexically_normal().c_str(), -1, b.lexically_normal().c_str(), -1,
                              /*bIgnoreCase=*/TRUE) == CSTR_EQUAL;
}

std::error_code Duplicate(int stream, int& descriptor) {
  descriptor = dup(stream);
  if (descriptor < 0) return {errno, std::generic_category()};
  SetHandleInformation(HandleOf(descriptor), HANDLE_FLAG_INHERIT, 0);
  return {};
}

std::error_code OpenDevice(const std::filesystem::path& path, int& descriptor) {
  return OpenToWrite(path, kShareAll, OPEN_EXISTING, 0, descriptor);
}

// A file takes its permissions from its folder. Renaming needs the sharing of deletion.
std::error_code OpenDraft(const std::filesystem::path& path, bool /*is_private*/, int& descriptor) {
  return OpenToWrite(path, FILE_SHARE_READ | FILE_SHARE_DELETE, OPEN_ALWAYS,
                     FILE_FLAG_OPEN_REPARSE_POINT, descriptor);
}

std::error_code Replace(const std::filesystem::path& target, const std::filesystem::path& draft,
                        int descriptor) {
  if (!FlushFileBuffers(HandleOf(descriptor))) return LastError();
  // A file cannot be replaced while it is open, as it is for a moment in a virus scanner.
  constexpr int kAttempts = 40;
  constexpr std::chrono::milliseconds kPause(50);
  for (int attempt = 1; !MoveFileExW(draft.c_str(), target.c_str(), MOVEFILE_REPLACE_EXISTING);
       ++attempt) {
    if (attempt == kAttempts) return LastError();
    std::this_thread::sleep_for(kPause);
  }
  return {};
}

// Folders have no locks, but an event's name is taken for as long as it is open.
std::shared_ptr<void> LockFolder(const std::filesystem::path& folder) {
  const FileFacts facts = FactsOf(folder);
  const std::string name = absl::StrCat("Global\\salvo-", facts.volume, "-", facts.number);
  Handle event = Own(CreateEventA(nullptr, TRUE, FALSE, name.c_str()));
  if (GetLastError() == ERROR_ALREADY_EXISTS) return nullptr;
  return event;
}

}  // namespace salvo::native
