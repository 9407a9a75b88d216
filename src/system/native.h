// The calls that differ between operating systems. posix/ and windows/ each define them all, and
// only this folder uses them.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>

#include "absl/status/statusor.h"

namespace salvo::native {

// Files.

struct FileFacts {
  // Terminals, sockets and the null device are kShared: nothing in them can be overwritten.
  enum Kind { kAbsent, kFile, kFolder, kShared, kOther };

  bool operator==(const FileFacts&) const = default;

  Kind kind = kAbsent;
  uint64_t volume = 0;
  uint64_t number = 0;
};
FileFacts FactsOf(const std::filesystem::path& path);
FileFacts FactsOf(int descriptor);
// For canonical paths to files that do not exist yet.
bool IsSameName(const std::filesystem::path& a, const std::filesystem::path& b);

// These three set a descriptor for writing, which child processes do not inherit.
std::error_code Duplicate(int stream, int& descriptor);
std::error_code OpenDevice(const std::filesystem::path& path, int& descriptor);
// Fails with kBusy while another process has it open.
std::error_code OpenDraft(const std::filesystem::path& path, bool is_private, int& descriptor);
inline constexpr std::errc kBusy = std::errc::operation_would_block;

// Puts the draft on the disk, and then in the target's place in one step.
std::error_code Replace(const std::filesystem::path& target, const std::filesystem::path& draft,
                        int descriptor);

// The lock lasts as long as the pointer or the process. Null if another process has it.
std::shared_ptr<void> LockFolder(const std::filesystem::path& folder);

// Address space. Where memory must be promised before it is touched, Commit does that.

void* Reserve(size_t bytes);  // Null if it fails.
bool Commit(void* start, size_t bytes);
void Release(void* start, size_t bytes);

// Libraries.

std::string LibraryFileName(const std::string& library);
absl::StatusOr<void*> OpenLibrary(const std::filesystem::path& path, bool global);
void* FindSymbol(void* library, const char* name);  // Null if it has none.

// The process.

// Whether the system lets every thread use Intel's AMX from now on.
bool PermitTileRegisters();
// Readies the standard streams for UTF-8 and for bytes, and returns the one for results.
FILE* TakeStandardStreams();
// Ctrl-C and a polite request to end both call the handler, and a closed pipe only fails a write.
void HandleInterrupts(void (*handler)(int));

}  // namespace salvo::native
