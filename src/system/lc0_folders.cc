#include "system/lc0_folders.h"

#include "base/path_list.h"
#include "system/files.h"
#include "system/machine.h"

namespace salvo {
namespace {

std::filesystem::path UserFolder(const char* variable, const char* within_home) {
  // Only Windows sets LOCALAPPDATA.
  const std::string usual = EnvironmentOr("LOCALAPPDATA", EnvironmentOr("HOME", ".") + within_home);
  return std::filesystem::path(EnvironmentOr(variable, usual)) / "lc0";
}

}  // namespace

std::vector<std::filesystem::path> Lc0Folders(FolderKind kind) {
  const bool data = kind == FolderKind::kData;
  std::vector folders{ExecutableDirectory(), data ? UserFolder("XDG_DATA_HOME", "/.local/share")
                                                  : UserFolder("XDG_CONFIG_HOME", "/.config")};
  const std::string shared = data ? EnvironmentOr("XDG_DATA_DIRS", "/usr/local/share:/usr/share")
                                  : EnvironmentOr("XDG_CONFIG_DIRS", "/etc/xdg");
  for (const std::filesystem::path folder : SplitPathList(shared)) {
    if (folder.is_absolute() || !folder.has_root_directory()) folders.push_back(folder / "lc0");
  }
  return folders;
}

std::filesystem::path Lc0CacheFolder() { return UserFolder("XDG_CACHE_HOME", "/.cache"); }

}  // namespace salvo
