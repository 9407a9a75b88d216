#include "runs/run_folder.h"

#include <fstream>
#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"

namespace salvo {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Setting, value, contents)

namespace {

namespace fs = std::filesystem;

constexpr int kRecordVersion = 1;

absl::StatusOr<Settings> ParseRecord(std::istream&& text) {
  try {
    const auto record = nlohmann::json::parse(text);
    if (record.at("version") != kRecordVersion)
      return absl::UnimplementedError("it needs a newer Salvo");
    return record.at("settings").get<Settings>();
  } catch (const nlohmann::json::exception&) {
    return absl::DataLossError("it is damaged. Delete it to resume without checking the settings");
  }
}

// Hidden files are drafts, and JSON files are records.
bool HoldsResults(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder, ignored)) {
    if (!entry.is_directory(ignored) && entry.path().extension() != ".json" &&
        !entry.path().filename().string().starts_with('.'))
      return true;
  }
  return false;
}

std::string Described(const Settings& settings, const std::string& name) {
  const auto found = settings.find(name);
  return found == settings.end() ? "the default" : "'" + found->second.value + "'";
}

// By the names of the settings.
std::map<std::string, std::string> Differences(const Settings& then, const Settings& now) {
  std::map<std::string, std::string> differences;
  for (const Settings* settings : {&then, &now}) {
    for (const auto& [name, setting] : *settings) {
      if (then.contains(name) && now.contains(name) && then.at(name).Matches(now.at(name)))
        continue;
      const std::string was = Described(then, name);
      const std::string is = Described(now, name);
      differences[name] = was == is ? absl::StrCat(name, " ", is, " has other contents now")
                                    : absl::StrCat(name, " was ", was, ", and is now ", is);
    }
  }
  return differences;
}

}  // namespace

void RunFolder::DeclareFlags(OptionSet& flags) {
  flags
      .Add({"change-settings", ""}, accepts_changes_,
           "Resumes even if the folder was made with other settings, and records the new ones.")
      .FreeOnResume();
}

absl::Status RunFolder::Open(const fs::path& folder) {
  folder_ = folder;
  RETURN_IF_ERROR(claim_.Take(folder));
  // A start that failed at once binds nobody.
  has_results_ = HoldsResults(folder);
  if (std::error_code ignored; !has_results_ || !fs::exists(RecordPath(), ignored))
    return absl::OkStatus();
  const absl::StatusOr<Settings> settings = ParseRecord(std::ifstream(RecordPath()));
  if (settings.ok()) recorded_ = *settings;
  return Explained(absl::StrCat("cannot read '", RecordPath().string(), "'"), settings.status());
}

const Setting* RunFolder::Recorded(const std::string& name) const {
  return recorded_ && recorded_->contains(name) ? &recorded_->at(name) : nullptr;
}

absl::Status RunFolder::Agree(const Settings& settings, const Notifier& notify) {
  const nlohmann::json record{{"format", "salvo-run"},
                              {"version", kRecordVersion},
                              {"salvo", SALVO_VERSION},
                              {"settings", settings}};
  const std::string text = record.dump(2, ' ', false, nlohmann::json::error_handler_t::replace);
  if (recorded_) {
    // Through the text, which has lost any bytes that are not UTF-8.
    ASSIGN_OR_RETURN(const Settings now, ParseRecord(std::istringstream(text)));
    const std::map<std::string, std::string> differences = Differences(*recorded_, now);
    const std::string listed = absl::StrJoin(
        differences, "; ", [](std::string* out, const auto& entry) { *out += entry.second; });
    const bool fixed =
        std::ranges::any_of(fixed_, [&](const auto& name) { return differences.contains(name); });
    if (!differences.empty() && (fixed || !accepts_changes_)) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the run in '", folder_.string(), "' was made with other settings: ", listed,
          ". Repeat them", fixed ? "" : ", add --change-settings", ", or choose another --dir"));
    }
    if (!differences.empty()) notify("Changing the run's settings: " + listed);
  } else if (has_results_) {
    notify(absl::StrCat("'", folder_.string(), "' has no ", command_,
                        ".json, so what it holds is taken to have been made with these settings"));
  }
  return WriteFile(RecordPath(), text + "\n");
}

absl::Status RunFolder::Close(absl::Status outcome) const {
  const bool failed = !outcome.ok() && !absl::IsCancelled(outcome);
  if (std::error_code ignored; failed && has_results_ && !recorded_)
    fs::remove(RecordPath(), ignored);
  return outcome;
}

}  // namespace salvo
