#include "chess/perft.h"

#include "base/hash.h"
#include "chess/movegen.h"

namespace chess {

uint64_t Perft::Count(const Position& position, int depth) {
  if (depth == 0) return 1;
  if (depth == 1) return CountLegalMoves(position);
  const uint64_t key = position.key() ^ salvo::Mix(depth);
  Entry& entry = table_[key & (table_.size() - 1)];
  if (entry.key == key || stop_.stop_requested()) return entry.count;
  uint64_t count = 0;
  for (const Move move : LegalMoves(position)) {
    const Position next = position.After(move);
    count += depth == 2 ? CountLegalMoves(next) : Count(next, depth - 1);
  }
  entry = {key, count};
  return count;
}

}  // namespace chess
