#include "training/game_reader.h"

#include <bit>

#include "base/hash.h"

namespace salvo {
namespace {

int PiecesIn(const lczero::TrainingRecord& record) {
  int pieces = 0;
  for (const uint64_t plane : std::span(record.planes).first(12)) pieces += std::popcount(plane);
  return pieces;
}

}  // namespace

GameReader::GameReader(const lczero::Chunk& chunk)
    : records_(chunk.path, chunk.offset), has_next_(records_.Next(next_)) {}

bool GameReader::Next(std::vector<lczero::TrainingRecord>& game) {
  constexpr size_t kLongest = 1024;
  game.clear();
  while (has_next_ && game.size() < kLongest &&
         (game.empty() || PiecesIn(next_) <= PiecesIn(game.back()))) {
    game.push_back(next_);
    has_next_ = records_.Next(next_);
  }
  return !game.empty() && status().ok();
}

double LotOf(const std::vector<lczero::TrainingRecord>& game) {
  uint64_t hash = game.size();
  for (const uint64_t plane : game.back().planes) hash = Mix(hash ^ plane);
  return static_cast<double>(hash >> 11) * 0x1p-53;
}

}  // namespace salvo
