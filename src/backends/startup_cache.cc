#include "backends/startup_cache.h"

#include <array>
#include <bit>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "base/hash.h"
#include "lczero/gzip_file.h"
#include "system/files.h"
#include "system/lc0_folders.h"

namespace salvo {
namespace {

std::filesystem::path CacheFileFor(const std::string& kind, uint64_t key) {
  // Training makes network after network, so the folder must not grow with their number.
  constexpr uint64_t kSlots = 64;
  return Lc0CacheFolder() / "salvo" / absl::StrCat(kind, "-", Mix(key) % kSlots);
}

// A file starts with this. It tells another key or version from the right one, and shows damage.
std::string SealOf(uint64_t key, std::span<const std::byte> entry) {
  return absl::StrCat("Salvo " SALVO_VERSION " ",
                      absl::Hex(Fingerprint(entry, key), absl::kZeroPad16), "\n");
}

}  // namespace

uint64_t Fingerprint(std::span<const std::byte> bytes, uint64_t seed) {
  // Four chains hide the latency of the multiplications.
  std::array<uint64_t, 4> chains{};
  const auto take = [&](const std::byte* start, size_t size) {
    constexpr uint64_t kOdd = 0x9e3779b97f4a7c15;
    std::array<uint64_t, 4> words{};
    std::memcpy(words.data(), start, size);
    for (size_t i = 0; i < 4; ++i) chains[i] = std::rotl((chains[i] ^ words[i]) * kOdd, 29);
  };
  seed = Mix(seed ^ bytes.size());
  for (; bytes.size() >= sizeof chains; bytes = bytes.subspan(sizeof chains)) {
    take(bytes.data(), sizeof chains);
  }
  if (!bytes.empty()) take(bytes.data(), bytes.size());
  for (const uint64_t chain : chains) seed = Mix(seed ^ chain);
  return seed;
}

void Remember(const std::string& kind, uint64_t key, std::span<const std::byte> entry) {
  const std::filesystem::path path = CacheFileFor(kind, key);
  std::string file = SealOf(key, entry);
  file.append(reinterpret_cast<const char*>(entry.data()), entry.size());
  if (MakeFolder(path.parent_path()).ok()) WriteFile(path, file).IgnoreError();
}

std::optional<std::string> Recall(const std::string& kind, uint64_t key) {
  constexpr size_t kLargestFile = 256 << 20;
  const std::string file =
      lczero::ReadInflated(CacheFileFor(kind, key).string(), kLargestFile).value_or("");
  std::string entry = file.substr(file.find('\n') + 1);
  if (!file.starts_with(SealOf(key, std::as_bytes(std::span(entry))))) return std::nullopt;
  return entry;
}

}  // namespace salvo
