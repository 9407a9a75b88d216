// What a run's results depend on: its flags, and the contents of the files that they name.
#pragma once

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "lczero/chunk_list.h"
#include "neural/backend_loader.h"
#include "options/option_set.h"

namespace salvo {

struct Setting {
  // A file may be moved or renamed, but not changed.
  bool Matches(const Setting& other) const {
    return contents == other.contents && (!contents.empty() || value == other.value);
  }

  std::string value;
  std::string contents = {};  // A fingerprint, if the value names a file.
};

// By flag, such as "--visits". Flags at their defaults are left out, so a later Salvo with more
// flags still agrees with the record.
using Settings = std::map<std::string, Setting>;

// Leaves out the options that are free on resume.
Settings SettingsOf(const OptionSet& options);

absl::StatusOr<Setting> FileSetting(const std::string& path);

// The network that these weights select, which may be a discovered or the built-in one.
absl::StatusOr<Setting> NetworkSetting(const std::string& weights);

// Training data is known by a few of its files, so it may grow. If the data still has those of the
// `recorded` setting, which may be null, the result matches it.
Setting DataSetting(const std::vector<std::string>& paths, const lczero::ChunkList& data,
                    const Setting* recorded);

}  // namespace salvo
