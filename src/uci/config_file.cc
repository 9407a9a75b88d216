#include "uci/config_file.h"

#include <fstream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "chess/text_lines.h"
#include "system/lc0_folders.h"

namespace salvo {
namespace {

absl::Status ApplyConfigLine(std::string line, const OptionSet& options) {
  if (!chess::MakePlainText(line)) return absl::InvalidArgumentError("it is not UTF-8 text");
  const absl::string_view text = absl::StripAsciiWhitespace(line);
  if (text.empty() || text[0] == '#') return absl::OkStatus();
  const size_t equals = text.find('=');
  std::string flag = absl::StrCat(
      "--", absl::StripPrefix(absl::StripAsciiWhitespace(text.substr(0, equals)), "--"));
  if (equals != std::string::npos)
    absl::StrAppend(&flag, "=", absl::StripAsciiWhitespace(text.substr(equals + 1)));
  return options.ParseFlags({&flag, 1});
}

}  // namespace

absl::Status ReadConfig(std::istream& in, const OptionSet& options) {
  constexpr size_t kMaxBytes = 1 << 20;
  size_t bytes = 0;
  std::string line;
  for (int number = 1; chess::ReadLine(in, line, kMaxBytes); ++number) {
    if ((bytes += line.size() + 1) > kMaxBytes)
      return absl::InvalidArgumentError("it is over 1 MiB long");
    const absl::Status status = ApplyConfigLine(line, options);
    if (!status.ok())
      return absl::InvalidArgumentError(absl::StrCat("line ", number, ": ", status.message()));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> ApplyConfigFile(const std::string& name, const OptionSet& options) {
  if (name.empty()) return "";
  std::vector<std::filesystem::path> folders = Lc0Folders(FolderKind::kConfig);
  if (name != kUsualConfigFile) folders.insert(folders.begin(), "");
  for (const std::filesystem::path& folder : folders) {
    const std::string path = (folder / name).string();
    std::error_code ignored;
    if (!std::filesystem::exists(path, ignored) || std::filesystem::is_directory(path, ignored))
      continue;
    std::ifstream file(path, std::ios::binary);
    const absl::Status status =
        file ? ReadConfig(file, options)
             : absl::UnavailableError(std::generic_category().message(errno));
    if (status.ok()) return path;
    return absl::InvalidArgumentError(
        absl::StrCat("cannot read the config file '", path, "': ", status.message()));
  }
  if (name == kUsualConfigFile) return "";
  return absl::NotFoundError("there is no config file '" + name + "'");
}

}  // namespace salvo
