#include "system/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace salvo {
namespace {

namespace fs = std::filesystem;

absl::Status CannotWrite(const fs::path& path, int error) {
  return absl::UnavailableError(
      absl::StrCat("cannot write '", path.string(), "': ", std::generic_category().message(error)));
}

fs::path DraftOf(const fs::path& path) {
  return path.parent_path() / absl::StrCat(".", path.filename().string(), ".part");
}

// Returns an errno, or 0.
int WriteAndSync(const fs::path& path, std::string_view bytes) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (file < 0) return errno;
  int error = 0;
  while (!bytes.empty() && error == 0) {
    const ssize_t written = write(file, bytes.data(), bytes.size());
    if (written >= 0) bytes.remove_prefix(written);
    if (written < 0 && errno != EINTR) error = errno;
  }
  // Pipes and terminals have nothing to synchronise.
  if (error == 0 && fsync(file) != 0 && errno != EINVAL) error = errno;
  if (close(file) != 0 && error == 0) error = errno;
  return error;
}

// Such as /dev/stdout, which a rename would replace.
bool IsStream(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

}  // namespace

absl::Status WriteFile(const fs::path& path, std::string_view bytes) {
  if (IsStream(path)) {
    const int error = WriteAndSync(path, bytes);
    return error == 0 ? absl::OkStatus() : CannotWrite(path, error);
  }
  std::error_code unresolved;
  fs::path target = fs::canonical(path, unresolved);  // A link is written through.
  if (unresolved) target = path;
  const fs::path draft = DraftOf(target);
  int error = WriteAndSync(draft, bytes);
  if (error == 0 && rename(draft.c_str(), target.c_str()) != 0) error = errno;
  if (error == 0) return absl::OkStatus();
  unlink(draft.c_str());
  return CannotWrite(path, error);
}

absl::Status CheckWritable(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) return CannotWrite(path, EISDIR);
  if (IsStream(path)) return absl::OkStatus();
  const int error = WriteAndSync(DraftOf(path), "");
  unlink(DraftOf(path).c_str());
  return error == 0 ? absl::OkStatus() : CannotWrite(path, error);
}

absl::Status MakeFolder(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  return error ? CannotWrite(path, error.value()) : absl::OkStatus();
}

FolderClaim::~FolderClaim() {
  if (descriptor_ >= 0) close(descriptor_);
}

absl::Status FolderClaim::Take(const fs::path& folder) {
  RETURN_IF_ERROR(MakeFolder(folder));
  descriptor_ = open(folder.c_str(), O_RDONLY | O_CLOEXEC);
  // Some network file systems have no locks, and must do without.
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return absl::OkStatus();
  return absl::UnavailableError(
      absl::StrCat("another salvo is at work in '", folder.string(), "'"));
}

std::string EnvironmentOr(const char* name, const std::string& fallback) {
  const char* const value = std::getenv(name);
  return value && *value ? value : fallback;
}

}  // namespace salvo
