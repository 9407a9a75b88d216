#pragma once

#include <filesystem>
#include <string>

#include "absl/status/status.h"

// The errors name the path and the cause.
namespace salvo {

// The file appears whole or not at all, even if the disk fills or the power fails. A process that
// is killed may leave a hidden file beside it, which the next write replaces.
absl::Status WriteFile(const std::filesystem::path& path, std::string_view bytes);

// Finds out before a long job, and without touching the file, whether WriteFile could succeed.
absl::Status CheckWritable(const std::filesystem::path& path);

// With any missing parents.
absl::Status MakeFolder(const std::filesystem::path& path);

// Keeps other processes from claiming the folder until this one ends or the claim is destroyed.
class FolderClaim {
 public:
  FolderClaim() = default;
  FolderClaim(const FolderClaim&) = delete;
  FolderClaim& operator=(const FolderClaim&) = delete;
  ~FolderClaim();

  // Makes the folder if it is missing.
  absl::Status Take(const std::filesystem::path& folder);

 private:
  int descriptor_ = -1;
};

// The environment variable, unless it is absent or empty.
std::string EnvironmentOr(const char* name, const std::string& fallback);

}  // namespace salvo
