#include "chess/syzygy/checksum.h"

#include <algorithm>
#include <bit>
#include <span>
#include <utility>
#include <vector>

#include "base/assert.h"

// Every number here is part of the hash's definition, and the letters have no meaning beyond it.
namespace chess::syzygy {
namespace {

using std::rotr;

static_assert(std::endian::native == std::endian::little);

constexpr uint64_t kPrime0 = 0xc3a5c85c97cb3127;
constexpr uint64_t kPrime1 = 0xb492b66fbe98f273;
constexpr uint64_t kPrime3 = 0xc949d7c7509e6557;

uint64_t Fold(uint64_t x) { return x ^ x >> 47; }

uint64_t Join(uint64_t x, uint64_t y) {
  constexpr uint64_t kFactor = 0x9ddfea08eb382d69;
  return Fold((y ^ Fold((x ^ y) * kFactor)) * kFactor) * kFactor;
}

// What each value of each of a word's eight bytes adds to its CRC-32C.
constexpr auto kCrcOfByte = [] {
  std::array<std::array<uint32_t, 256>, 8> table{};
  for (uint32_t value = 0; value < 256; ++value) {
    uint32_t crc = value;
    for (int byte = 7; byte >= 0; --byte) {
      for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1 ? 0x82f63b78 : 0);
      table[byte][value] = crc;
    }
  }
  return table;
}();

uint64_t Crc32c(uint64_t crc, uint64_t word) {
  uint32_t next = 0;
  for (int byte = 0; byte < 8; ++byte) next ^= kCrcOfByte[byte][(crc ^ word) >> 8 * byte & 0xff];
  return next;
}

// CityHashCrc256. It takes five words a round, in groups of six rounds.
std::array<uint64_t, 4> Hash256(std::span<const uint64_t> words) {
  constexpr size_t kRound = 5, kGroup = 6 * kRound;
  std::array<uint64_t, kGroup> padded{};
  uint32_t seed = 0;
  if (words.size() < kGroup) {
    seed = ~static_cast<uint32_t>(words.size_bytes());
    std::ranges::copy(words, padded.begin());
    words = padded;
  }
  const uint64_t first = Join(words[12] + kPrime0, words.size_bytes());
  const uint64_t second = words[15] * kPrime0 + words.size_bytes();
  std::array lanes{words[7] + kPrime0, words[12] + kPrime0, first, second,
                   words[23] + seed,   first + second};
  std::array<uint64_t, kRound> crcs{seed};
  for (size_t at = 0; at < words.size(); at += kRound) {
    constexpr std::array kTurns{41, 27, 41, 33, 25};
    // Every other round of a whole group leaves out the multiplication.
    const bool is_light = at % 2 == 0 && at < words.size() / kGroup * kGroup;
    const uint64_t* const input = &words[std::min(at, words.size() - kRound)];
    const uint64_t oldest = lanes[0];
    for (size_t i = 0; i < kRound; ++i) {
      lanes[i] = rotr(lanes[i + 1], kTurns[i] - is_light) * (is_light ? 1 : kPrime0) + input[i];
      crcs[i] = Crc32c(crcs[i], lanes[i]);
    }
    lanes[kRound] = oldest;
  }
  const uint64_t low_crcs = crcs[2] + (crcs[1] << 32);
  const uint64_t high_crcs = crcs[4] + (crcs[3] << 32);
  const uint64_t a = Join(lanes[0], high_crcs);
  const uint64_t b = lanes[1] + low_crcs;
  const uint64_t c = Join(lanes[2], crcs[0]) + crcs[3];
  const uint64_t d = Join(a, Join(lanes[3], lanes[4] + first)) + high_crcs + lanes[4];
  const uint64_t e = Join(high_crcs + lanes[4], crcs[3] + Join(low_crcs, lanes[5])) + c;
  const uint64_t sum = d + Join(b, c) + a + e + low_crcs;
  const uint64_t f = Fold((a + e) * kPrime0) * kPrime0 + b;
  const uint64_t g = Fold(f * kPrime0) * kPrime0 + c;
  const uint64_t total = sum + second + f;
  return {sum, total, total + g, total + g + Fold((g + d) * kPrime0) * kPrime0};
}

// CityHash128 for under 16 words after the two of its seed.
Checksum ShortHash128(uint64_t a, uint64_t b, std::span<const uint64_t> words) {
  uint64_t c = 0;
  uint64_t d = 0;
  if (words.size() == 2) {
    a = Fold(a * kPrime1) * kPrime1;
    c = b * kPrime1 + (Join(words[0], rotr(words[1] + 16, 16)) ^ words[1]);
    d = Fold(a + words[0]);
  } else {
    c = Join(words.back() + kPrime1, a);
    d = Join(b + words.size_bytes(), c + words.end()[-2]);
    a += d;
    for (size_t at = 0; at + 2 < words.size(); at += 2) {
      b ^= a = (a ^ Fold(words[at] * kPrime1) * kPrime1) * kPrime1;
      d ^= c = (c ^ Fold(words[at + 1] * kPrime1) * kPrime1) * kPrime1;
    }
  }
  return {Join(a, c) ^ Join(d, b), Join(Join(d, b), Join(a, c))};
}

// Mixes four words into two.
Checksum Stir(const uint64_t* words, uint64_t a, uint64_t b) {
  const uint64_t sum = a + words[0] + words[1] + words[2];
  return {sum + words[3], rotr(a + b + words[0] + words[3], 21) + rotr(sum, 44) + a + words[0]};
}

// CityHash128 for more.
Checksum LongHash128(uint64_t x, uint64_t y, std::span<const uint64_t> words) {
  uint64_t z = words.size_bytes() * kPrime1;
  const uint64_t start = rotr(y ^ kPrime1, 49) * kPrime1 + words[0];
  Checksum v{start, rotr(start, 42) * kPrime1 + words[1]};
  Checksum w{rotr(y + z, 35) * kPrime1 + x, rotr(x + words[11], 53) * kPrime1};
  const size_t whole = words.size() / 16 * 16;
  for (size_t at = 0; at < whole; at += 8) {
    const uint64_t next_z = rotr(x + y + v[0] + words[at + 1], 37) * kPrime1 ^ w[1];
    y = rotr(y + v[1] + words[at + 6], 42) * kPrime1 + v[0] + words[at + 5];
    x = rotr(std::exchange(z, next_z) + w[0], 33) * kPrime1;
    v = Stir(&words[at], v[1] * kPrime1, z + w[0]);
    w = Stir(&words[at + 4], x + w[1], y + words[at + 2]);
  }
  x += rotr(v[0] + z, 49) * kPrime0;
  z += rotr(w[0], 37) * kPrime0;
  for (size_t end = words.size(); end > whole; end -= 4) {
    y = rotr(x + y, 42) * kPrime0 + v[1];
    z += w[1] + words[end - 4];
    w = {w[0] + words[end - 2], w[1] + v[0]};
    x = x * kPrime0 + w[0];
    v = Stir(&words[end - 4], v[0] + z, v[1]);
  }
  x = Join(x, v[0]);
  y = Join(y + z, w[0]);
  return {Join(x + v[1], w[1]) + y, Join(x + w[1], y + v[1])};
}

}  // namespace

std::optional<Checksum> ChecksumOf(std::istream& in, uint64_t size, const std::stop_token& stop,
                                   size_t chunk_bytes) {
  SALVO_ASSERT(size > 0 && size % 8 == 0 && chunk_bytes % 8 == 0);
  std::vector<uint64_t> chunk;
  std::vector<uint64_t> hashes;
  for (uint64_t at = 0; at < size; at += chunk_bytes) {
    chunk.resize(std::min<uint64_t>(chunk_bytes, size - at) / 8);
    in.read(reinterpret_cast<char*>(chunk.data()), std::ssize(chunk) * 8);
    if (!in || stop.stop_requested()) return std::nullopt;
    std::ranges::copy(Hash256(chunk), std::back_inserter(hashes));
  }
  if (hashes.size() * 8 > 900) return Checksum{Hash256(hashes)[2], Hash256(hashes)[3]};
  const std::span rest = std::span(hashes).subspan(2);
  return (rest.size() < 16 ? ShortHash128 : LongHash128)(hashes[0] ^ kPrime3, hashes[1], rest);
}

}  // namespace chess::syzygy
