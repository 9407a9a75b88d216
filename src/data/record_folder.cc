#include "data/record_folder.h"

#include "base/status_macros.h"
#include "system/files.h"

namespace salvo {

bool RecordFolder::Claim(const std::string& name) {
  const std::filesystem::path path = folder_ / name;
  std::error_code ignored;
  const bool exists = std::filesystem::exists(path, ignored);
  const bool whole = exists && lczero::LastRecordOf(path.string());
  const std::lock_guard lock(mutex_);
  if (!whole && claimed_.insert(std::hash<std::string>()(name)).second) {
    if (exists) notify_(path.string() + " is damaged, and is made again");
    return true;
  }
  ++counts_.present;
  on_progress_(counts_);
  return false;
}

absl::Status RecordFolder::Save(const std::string& name,
                                std::span<const lczero::TrainingRecord> records) {
  if (!records.empty()) RETURN_IF_ERROR(WriteFile(folder_ / name, lczero::ToChunk(records)));
  const std::lock_guard lock(mutex_);
  ++(records.empty() ? counts_.unlabelled : counts_.games);
  counts_.records += std::ssize(records);
  on_progress_(counts_);
  return absl::OkStatus();
}

}  // namespace salvo
