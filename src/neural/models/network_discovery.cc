#include "neural/models/network_discovery.h"

#include <filesystem>
#include <vector>

#include "lczero/network_file.h"
#include "system/lc0_folders.h"

namespace salvo {
namespace {

namespace fs = std::filesystem;

// In bytes. lc0 passes over smaller files too.
constexpr uintmax_t kSmallestNetwork = 500'000;

}  // namespace

std::string DiscoverNetwork() {
  for (const fs::path& folder : Lc0Folders(FolderKind::kData)) {
    fs::path newest;
    std::error_code ignored;
    for (const fs::path& place : {folder, folder / "networks"}) {
      for (const fs::directory_entry& file : fs::directory_iterator(place, ignored)) {
        if (file.is_regular_file(ignored) && file.file_size(ignored) >= kSmallestNetwork &&
            (newest.empty() ||
             file.last_write_time(ignored) > fs::last_write_time(newest, ignored)) &&
            lczero::LooksLikeNetworkFile(file.path().string())) {
          newest = file.path();
        }
      }
    }
    if (!newest.empty()) return newest.string();
  }
  return kBuiltInNetwork;
}

}  // namespace salvo
