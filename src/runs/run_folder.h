// The folder of a long job. It records the settings and inputs that made it, so that the job
// resumes only if it is the same job.
#pragma once

#include <filesystem>
#include <optional>

#include "absl/status/status.h"
#include "base/notifier.h"
#include "runs/settings.h"
#include "system/files.h"

namespace salvo {

class RunFolder {
 public:
  // `command` names the record, as in train.json, so that different commands can share a folder.
  // The `fixed` settings say how the run began, and can never be changed.
  explicit RunFolder(std::string command, std::vector<std::string> fixed = {})
      : command_(std::move(command)), fixed_(std::move(fixed)) {}

  // Declares --change-settings.
  void DeclareFlags(OptionSet& flags);

  // Makes the folder if it is missing, keeps other processes out of it, and reads its record.
  absl::Status Open(const std::filesystem::path& folder);
  // Null unless an earlier run recorded it.
  const Setting* Recorded(const std::string& name) const;
  // Names every difference from the record, or else records these. A folder that holds results but
  // no record is taken at its word, with a notice.
  absl::Status Agree(const Settings& settings, const Notifier& notify);

  // Passes the run's outcome on. A run that failed is no evidence of what made an older folder, so
  // the record that it gave that folder is taken back.
  absl::Status Close(absl::Status outcome) const;

 private:
  std::filesystem::path RecordPath() const { return folder_ / (command_ + ".json"); }

  std::string command_;
  std::vector<std::string> fixed_;
  bool accepts_changes_ = false;
  std::filesystem::path folder_;
  FolderClaim claim_;
  bool has_results_ = false;
  std::optional<Settings> recorded_;
};

}  // namespace salvo
