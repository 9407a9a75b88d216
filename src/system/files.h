// Writing files without losing any. The errors name the path and the cause.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace salvo {

// Says whether a file would be read, by its path from the folder that is an input.
using FileFilter = std::function<bool(const std::filesystem::path&)>;

// Call it before any work. It fails if an output is, by whatever path, an input or another output,
// or if the standard output or error is redirected to one of them. An input that is a folder stands
// for the files in it that `is_read` accepts, those that a later run would find included. To see
// through links within a folder, list its files as inputs too. Empty paths are left out, and "-" is
// the standard input or output.
absl::Status CheckOutputs(const std::vector<std::string>& outputs,
                          const std::vector<std::string>& inputs, const FileFilter& is_read = {});

// A file that is written piece by piece, and yet appears whole or not at all, even if the disk
// fills or the power fails. A link is written through, and a replaced file keeps its mode. A
// process that is killed may leave a hidden draft beside the file, which the next write replaces.
//
// Pipes, devices, "-" and open streams such as /dev/stdout get each piece at once instead.
class OutputFile {
 public:
  OutputFile() = default;
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  // Without a Commit, an older file stays as it was.
  ~OutputFile();

  absl::Status Open(const std::filesystem::path& path);
  // After one failure, these two only repeat it. Commit does nothing to a file that is not open.
  absl::Status Write(std::string_view bytes);
  absl::Status Commit();

 private:
  // Takes the result of a system call, and keeps the first failure.
  const absl::Status& Check(std::error_code error);

  std::filesystem::path name_;    // As the user gave it.
  std::filesystem::path target_;  // With its links followed.
  std::filesystem::path draft_;   // Empty for a stream, and once it has become the target.
  int descriptor_ = -1;
  absl::Status status_;
};

// An OutputFile in one piece.
absl::Status WriteFile(const std::filesystem::path& path, std::string_view bytes);

// With any missing parents.
absl::Status MakeFolder(const std::filesystem::path& path);

// Keeps other processes from claiming the folder until this one ends or the claim is destroyed.
class FolderClaim {
 public:
  // Makes the folder if it is missing.
  absl::Status Take(const std::filesystem::path& folder);

 private:
  std::shared_ptr<void> lock_;
};

// The environment variable, unless it is absent or empty.
std::string EnvironmentOr(const char* name, const std::string& fallback);
// Takes "NAME=VALUE", which must last as long as the process.
void SetEnvironment(const char* assignment);

}  // namespace salvo
