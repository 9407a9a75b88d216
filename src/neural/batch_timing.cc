#include "neural/batch_timing.h"

#include <algorithm>
#include <chrono>

#include "base/status_macros.h"
#include "chess/fen.h"
#include "chess/movegen.h"
#include "neural/evaluator.h"

namespace salvo {

absl::StatusOr<double> TimeBatch(Backend& backend, int size, int rounds) {
  using Clock = std::chrono::steady_clock;
  ASSIGN_OR_RETURN(const std::unique_ptr<Batch> batch, backend.NewBatch(size));
  const chess::Game game(chess::StartPosition());
  const chess::LegalMoves moves(game.position());
  for (Query& query : batch->queries())
    WriteQuery(game, moves, backend.traits().network.input, HistoryFill::kAlways, query);
  Clock::duration quickest = Clock::duration::max();
  for (int round = 0; round < rounds; ++round) {
    const Clock::time_point start = Clock::now();
    batch->Submit(size, {});
    RETURN_IF_ERROR(batch->Await());
    quickest = std::min(quickest, Clock::now() - start + Clock::duration(1));
  }
  return std::chrono::duration<double>(quickest).count();
}

}  // namespace salvo
