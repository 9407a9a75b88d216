#include "system/files.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/assert.h"
#include "base/status_macros.h"
#include "system/native.h"

namespace salvo {
namespace {

namespace fs = std::filesystem;

using native::FileFacts;

std::error_code ErrnoIf(bool failed) { return {failed ? errno : 0, std::generic_category()}; }

absl::Status CannotWrite(const fs::path& path, std::error_code error) {
  const std::string name = path == "-" ? "the standard output" : "'" + path.string() + "'";
  return absl::UnavailableError(absl::StrCat("cannot write ", name, ": ", error.message()));
}

fs::path DraftOf(const fs::path& path) {
  return path.parent_path() / absl::StrCat(".", path.filename().string(), ".part");
}

// Where a path leads, whether or not there is a file yet.
struct Place {
  // `standard_stream` is the descriptor that "-" stands for.
  Place(const fs::path& name, int standard_stream) {
    constexpr int kMaxLinks = 40;  // As many as Linux follows.
    std::error_code ignored;
    path = fs::absolute(name, ignored);
    if (name == "-") descriptor = standard_stream;
    for (int links = 0; descriptor < 0 && links < kMaxLinks; ++links) {
      if (fs::equivalent(path.parent_path(), "/dev/fd", ignored) &&
          absl::SimpleAtoi(path.filename().string(), &descriptor)) {
        break;
      }
      if (!fs::is_symlink(path, ignored)) break;
      path = path.parent_path() / fs::read_symlink(path, ignored);
    }
    file = descriptor >= 0 ? native::FactsOf(descriptor) : native::FactsOf(path);
    if (const fs::path plain = fs::weakly_canonical(path, ignored); !plain.empty()) path = plain;
  }

  bool exists() const { return file.kind != FileFacts::kAbsent; }
  bool IsSameFile(const Place& other) const {
    if (!exists() || !other.exists()) return native::IsSameName(path, other.path);
    return file == other.file && file.kind != FileFacts::kShared;
  }
  bool IsReadFrom(const Place& folder, const FileFilter& is_read) const {
    if (!is_read || folder.file.kind != FileFacts::kFolder) return false;
    const fs::path relative = path.lexically_relative(folder.path);
    return !relative.empty() && *relative.begin() != ".." && is_read(relative);
  }

  fs::path path;
  int descriptor = -1;  // If the path names a stream that is open already, as /dev/stdout does.
  FileFacts file;
};

}  // namespace

absl::Status CheckOutputs(const std::vector<std::string>& outputs,
                          const std::vector<std::string>& inputs, const FileFilter& is_read) {
  constexpr size_t kStandardStreams = 2;
  std::vector<std::pair<std::string, Place>> written{{"the standard output", {"-", STDOUT_FILENO}},
                                                     {"the standard error", {"-", STDERR_FILENO}}};
  for (const std::string& output : outputs) {
    if (output.empty()) continue;
    const Place place(output, STDOUT_FILENO);
    // What is sent to /dev/stdout joins the standard streams, and does not replace them.
    for (size_t i = place.descriptor >= 0 ? kStandardStreams : 0; i < written.size(); ++i) {
      if (!place.IsSameFile(written[i].second)) continue;
      return absl::InvalidArgumentError(
          absl::StrCat("'", output, "' is named twice: it is also written as ", written[i].first));
    }
    written.emplace_back("'" + output + "'", place);
    if (place.descriptor >= 0) continue;
    written.emplace_back("the draft of '" + output + "'", Place(DraftOf(place.path), -1));
  }
  for (const std::string& input : inputs) {
    if (input.empty()) continue;
    const Place source(input, STDIN_FILENO);
    for (const auto& [name, place] : written) {
      if (place.IsSameFile(source)) {
        return absl::InvalidArgumentError(
            absl::StrCat("'", input, "' is named twice: it is read, and also written as ", name));
      }
      if (place.IsReadFrom(source, is_read)) {
        return absl::InvalidArgumentError(
            absl::StrCat(name, " would be among the files that are read from '", input, "'"));
      }
    }
  }
  return absl::OkStatus();
}

OutputFile::~OutputFile() {
  if (std::error_code ignored; !draft_.empty()) fs::remove(draft_, ignored);
  if (descriptor_ >= 0) close(descriptor_);
}

absl::Status OutputFile::Open(const fs::path& path) {
  SALVO_ASSERT(descriptor_ < 0);
  const Place place(path, STDOUT_FILENO);
  name_ = path;
  target_ = place.path;
  // Opening /dev/stdout anew would lose the stream's position, and so overwrite what it holds.
  if (place.descriptor >= 0) return Check(native::Duplicate(place.descriptor, descriptor_));
  if (place.exists() && place.file.kind != FileFacts::kFile) {
    return Check(native::OpenDevice(path, descriptor_));
  }
  // The file that is to be replaced may be private, so its draft is too.
  const fs::path draft = DraftOf(target_);
  const std::error_code error = native::OpenDraft(draft, place.exists(), descriptor_);
  if (error == native::kBusy) {
    return status_ = absl::UnavailableError("another salvo is writing '" + path.string() + "'");
  }
  RETURN_IF_ERROR(Check(error));
  draft_ = draft;
  return Check(ErrnoIf(ftruncate(descriptor_, 0) != 0));
}

absl::Status OutputFile::Write(std::string_view bytes) {
  while (!bytes.empty() && status_.ok()) {
    constexpr size_t kMaxPiece = 1 << 30;  // Windows counts in 32 bits.
    const ssize_t written = write(descriptor_, bytes.data(), std::min(bytes.size(), kMaxPiece));
    Check(ErrnoIf(written < 0 && errno != EINTR));
    if (written > 0) bytes.remove_prefix(written);
  }
  return status_;
}

absl::Status OutputFile::Commit() {
  if (draft_.empty() || !status_.ok()) return status_;
  RETURN_IF_ERROR(Check(native::Replace(target_, draft_, descriptor_)));
  draft_.clear();
  close(std::exchange(descriptor_, -1));
  return status_;
}

const absl::Status& OutputFile::Check(std::error_code error) {
  if (error) status_.Update(CannotWrite(name_, error));
  return status_;
}

absl::Status WriteFile(const fs::path& path, std::string_view bytes) {
  OutputFile file;
  RETURN_IF_ERROR(file.Open(path));
  RETURN_IF_ERROR(file.Write(bytes));
  return file.Commit();
}

absl::Status MakeFolder(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  return error ? CannotWrite(path, error) : absl::OkStatus();
}

absl::Status FolderClaim::Take(const fs::path& folder) {
  RETURN_IF_ERROR(MakeFolder(folder));
  lock_ = native::LockFolder(folder);
  if (lock_) return absl::OkStatus();
  return absl::UnavailableError(
      absl::StrCat("another salvo is at work in '", folder.string(), "'"));
}

std::string EnvironmentOr(const char* name, const std::string& fallback) {
  const char* const value = std::getenv(name);
  return value && *value ? value : fallback;
}

void SetEnvironment(const char* assignment) { putenv(const_cast<char*>(assignment)); }

}  // namespace salvo
