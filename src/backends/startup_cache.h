// Keeps what a backend has found out at start-up, in lc0's cache folder, so that the next start is
// quick. Nothing depends on it: an entry that is missing, damaged or unwritable only costs time.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace salvo {

// The same on every run, and about as quick as reading the memory. It continues from `seed`.
uint64_t Fingerprint(std::span<const std::byte> bytes, uint64_t seed);
inline uint64_t Fingerprint(std::string_view text, uint64_t seed) {
  return Fingerprint(std::as_bytes(std::span(text)), seed);
}

// `kind` becomes part of a file's name. `key` must cover all that the entry depends on, apart from
// Salvo's version. A kind has a few dozen entries at most, and a new one may replace another.
void Remember(const std::string& kind, uint64_t key, std::span<const std::byte> entry);
std::optional<std::string> Recall(const std::string& kind, uint64_t key);

}  // namespace salvo
