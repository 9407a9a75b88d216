#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "system/native.h"

namespace salvo::native {
namespace {

std::error_code ErrorUnless(bool succeeded) {
  return {succeeded ? 0 : errno, std::generic_category()};
}

FileFacts FactsFrom(const struct stat& file) {
  const auto kind = S_ISREG(file.st_mode)                             ? FileFacts::kFile
                    : S_ISDIR(file.st_mode)                           ? FileFacts::kFolder
                    : S_ISCHR(file.st_mode) || S_ISSOCK(file.st_mode) ? FileFacts::kShared
                                                                      : FileFacts::kOther;
  return {kind, static_cast<uint64_t>(file.st_dev), file.st_ino};
}

// Some network file systems have no locks, and must do without.
bool TryToLock(int descriptor) {
  return flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

}  // namespace

FileFacts FactsOf(const std::filesystem::path& path) {
  struct stat file {};
  return stat(path.c_str(), &file) == 0 ? FactsFrom(file) : FileFacts();
}

FileFacts FactsOf(int descriptor) {
  struct stat file {};
  return fstat(descriptor, &file) == 0 ? FactsFrom(file) : FileFacts();
}

bool IsSameName(const std::filesystem::path& a, const std::filesystem::path& b) { return a == b; }

std::error_code Duplicate(int stream, int& descriptor) {
  descriptor = fcntl(stream, F_DUPFD_CLOEXEC, 0);
  return ErrorUnless(descriptor >= 0);
}

std::error_code OpenDevice(const std::filesystem::path& path, int& descriptor) {
  descriptor = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  return ErrorUnless(descriptor >= 0);
}

std::error_code OpenDraft(const std::filesystem::path& path, bool is_private, int& descriptor) {
  descriptor =
      open(path.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, is_private ? 0600 : 0666);
  return ErrorUnless(descriptor >= 0 && TryToLock(descriptor));
}

std::error_code Replace(const std::filesystem::path& target, const std::filesystem::path& draft,
                        int descriptor) {
  if (struct stat old{}; stat(target.c_str(), &old) == 0) {
    // Only root may give a file away, and some file systems have no modes.
    std::ignore = fchown(descriptor, old.st_uid, old.st_gid);
    fchmod(descriptor, old.st_mode & ALLPERMS);
  }
  return ErrorUnless((fsync(descriptor) == 0 || errno == EINVAL) &&
                     rename(draft.c_str(), target.c_str()) == 0);
}

std::shared_ptr<void> LockFolder(const std::filesystem::path& folder) {
  const std::shared_ptr<int> descriptor(new int(open(folder.c_str(), O_RDONLY | O_CLOEXEC)),
                                        [](const int* opened) {
                                          close(*opened);
                                          delete opened;
                                        });
  return TryToLock(*descriptor) ? descriptor : nullptr;
}

}  // namespace salvo::native
