// Several paths in one text, as in --syzygy-paths.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"

namespace salvo {

// Windows has colons in its paths, so its lists take semicolons.
inline constexpr char kPathListSeparator =
    std::filesystem::path::preferred_separator == '/' ? ':' : ';';

// Without the spaces around each path, and without empty ones.
inline std::vector<std::string> SplitPathList(const std::string& list) {
  std::vector<std::string> paths = absl::StrSplit(list, kPathListSeparator, absl::SkipWhitespace());
  for (std::string& path : paths) absl::StripAsciiWhitespace(&path);
  return paths;
}

}  // namespace salvo
