#include "neural/cache.h"

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstring>

#include "base/status_macros.h"

namespace salvo {
namespace {

// A slot is a check word and seven of payload. The check covers the payload, so a read that races
// with a write is a miss.
constexpr size_t kPayloadWords = 7;
constexpr size_t kPayloadBytes = 8 * kPayloadWords;

constexpr size_t BytesOf(int move_count) { return offsetof(Evaluation, priors) + move_count; }
constexpr size_t PartsOf(int move_count) {
  return (BytesOf(move_count) + kPayloadBytes - 1) / kPayloadBytes;
}

using Words = std::array<uint64_t, PartsOf(kMaxMoves) * kPayloadWords>;

}  // namespace

absl::StatusOr<Cache> Cache::Create(size_t slots) {
  Cache cache;
  cache.slots_ = slots;
  ASSIGN_OR_RETURN(cache.memory_, Pages::Reserve((slots + PartsOf(kMaxMoves)) * kSlotBytes));
  return cache;
}

void Cache::Touch() {
  // A larger cache may never be filled, and would keep the engine from getting ready.
  constexpr size_t kLargest = size_t{256} << 20;
  if (slots_ * kSlotBytes > kLargest) return;
  constexpr size_t kPageBytes = 4096;
  for (size_t at = 0; at < slots_ * kSlotBytes; at += kPageBytes) memory_.as<char>()[at] = 0;
}

bool Cache::Find(uint64_t key, int move_count, Evaluation& evaluation) const {
  if (slots_ == 0) return false;
  Words words;
  for (size_t part = 0; part < PartsOf(move_count); ++part) {
    uint64_t* const slot = Slot(key, part);
    uint64_t* const payload = &words[part * kPayloadWords];
    for (size_t i = 0; i < kPayloadWords; ++i) {
      payload[i] = std::atomic_ref(slot[i + 1]).load(std::memory_order_relaxed);
    }
    if (std::atomic_ref(slot[0]).load(std::memory_order_relaxed) != Check(key, part, payload)) {
      return false;
    }
  }
  std::memcpy(static_cast<void*>(&evaluation), words.data(), BytesOf(move_count));
  return evaluation.move_count == move_count;
}

void Cache::Insert(uint64_t key, const Evaluation& evaluation) {
  if (slots_ == 0) return;
  const size_t parts = PartsOf(evaluation.move_count);
  Words words;
  std::fill_n(&words[(parts - 1) * kPayloadWords], kPayloadWords, 0);
  std::memcpy(words.data(), &evaluation, BytesOf(evaluation.move_count));
  for (size_t part = 0; part < parts; ++part) {
    uint64_t* const slot = Slot(key, part);
    const uint64_t* const payload = &words[part * kPayloadWords];
    std::atomic_ref(slot[0]).store(Check(key, part, payload), std::memory_order_relaxed);
    for (size_t i = 0; i < kPayloadWords; ++i) {
      std::atomic_ref(slot[i + 1]).store(payload[i], std::memory_order_relaxed);
    }
  }
}

uint64_t* Cache::Slot(uint64_t key, size_t part) const {
  // Scales the key's top half to the number of slots, which spares a division.
  const size_t first = (key >> 32) * slots_ >> 32;
  return memory_.as<uint64_t>() + (first + part) * (kSlotBytes / sizeof(uint64_t));
}

// A cheap hash of all that must match. The odd constant spreads small numbers over every bit.
uint64_t Cache::Check(uint64_t key, size_t part, const uint64_t* payload) const {
  uint64_t check = key + (generation_ * 8 + part) * 0x9e3779b97f4a7c15;
  for (size_t i = 0; i < kPayloadWords; ++i) check = std::rotl(check, 9) + payload[i];
  return check;
}

}  // namespace salvo
