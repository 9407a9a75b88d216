#include "runs/settings.h"

#include <zlib.h>

#include <filesystem>
#include <fstream>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace salvo {
namespace {

std::string Fingerprint(std::istream& in) {
  uLong checksum = 0;
  int64_t size = 0;
  for (std::array<char, 1 << 16> bytes; in.read(bytes.data(), bytes.size()).gcount() > 0;) {
    checksum = crc32(checksum, reinterpret_cast<const Bytef*>(bytes.data()), in.gcount());
    size += in.gcount();
  }
  return absl::StrFormat("%d bytes, CRC-32 %08x", size, checksum);
}

// Without its folder, which may move.
std::string NameAndSize(const lczero::Chunk& chunk) {
  std::error_code ignored;
  return absl::StrFormat("%s %d", std::filesystem::path(chunk.name()).filename().string(),
                         std::filesystem::file_size(chunk.path, ignored));
}

}  // namespace

Settings SettingsOf(const OptionSet& options) {
  Settings settings;
  for (const Option& option : options.all()) {
    if (!option.names.flag.empty() && !option.free_on_resume && option.changed())
      settings["--" + option.names.flag] = {option.get()};
  }
  return settings;
}

absl::StatusOr<Setting> FileSetting(const std::string& path) {
  // A pipe can be read only once.
  if (std::error_code ignored; path == "-" || std::filesystem::is_other(path, ignored))
    return Setting{path};
  std::ifstream file(path, std::ios::binary);
  if (!file) return absl::NotFoundError(std::generic_category().message(errno));
  return Setting{path, Fingerprint(file)};
}

absl::StatusOr<Setting> NetworkSetting(const std::string& weights) {
  const std::string path = weights == kDiscoverNetwork ? DiscoverNetwork() : weights;
  if (path.empty()) return Setting{path};
  if (path != kBuiltInNetwork) {
    absl::StatusOr<Setting> setting = FileSetting(path);
    return setting.ok() ? setting : NetworkError(path, setting.status());
  }
  std::istringstream bytes{std::string(BuiltInNetworkBytes())};
  return Setting{path, Fingerprint(bytes)};
}

Setting DataSetting(const std::vector<std::string>& paths, const lczero::ChunkList& data,
                    const Setting* recorded) {
  constexpr size_t kSamples = 8;
  Setting setting{absl::StrJoin(paths, " ")};
  if (recorded) {
    absl::flat_hash_set<std::string> missing = absl::StrSplit(recorded->contents, '/');
    const size_t sampled = missing.size();
    for (const lczero::Chunk& chunk : data.chunks) missing.erase(NameAndSize(chunk));
    // One that was damaged or deleted does not make it other data.
    if (missing.size() <= sampled / 4) return {setting.value, recorded->contents};
  }
  const size_t count = std::min(kSamples, data.chunks.size());
  for (size_t i = 0; i < count; ++i)
    setting.contents +=
        (i > 0 ? "/" : "") + NameAndSize(data.chunks[i * data.chunks.size() / count]);
  return setting;
}

}  // namespace salvo
