#include "neural/sample_batches.h"

#include <algorithm>
#include <cmath>

#include "base/status_macros.h"
#include "base/stopwatch.h"
#include "chess/fen.h"
#include "chess/movegen.h"
#include "neural/evaluator.h"
#include "neural/sample_positions.h"

namespace salvo {
namespace {

Query QueryFor(const char* fen, const InputFormat& format, HistoryFill fill) {
  const chess::Game game(chess::ParseFen(fen)->position);
  Query query{};
  WriteQuery(game, chess::LegalMoves(game.position()), format, fill, query);
  return query;
}

}  // namespace

std::vector<Query> SampleQueries(const InputFormat& format, size_t count) {
  // `bench` searches the first ten, so a precision is not chosen on the positions that it is run
  // on.
  constexpr size_t kFirst = 10;
  std::vector<Query> queries(count);
  for (size_t i = 0; i < count; ++i) {
    const char* const fen = kSamplePositions[(kFirst + i) % kSamplePositions.size()];
    queries[i] = QueryFor(fen, format, HistoryFill::kFenOnly);
  }
  return queries;
}

absl::StatusOr<double> TimeBatch(Backend& backend, int size, int rounds) {
  constexpr double kTick = 1e-9;  // Callers divide by the result.
  ASSIGN_OR_RETURN(const std::unique_ptr<Batch> batch, backend.NewBatch(size));
  const InputFormat& format = backend.traits().network.input;
  std::ranges::fill(batch->queries(), QueryFor(kSamplePositions[0], format, HistoryFill::kAlways));
  double quickest = INFINITY;
  for (int round = 0; round < rounds; ++round) {
    const Stopwatch stopwatch;
    batch->Submit(size, {});
    RETURN_IF_ERROR(batch->Await());
    quickest = std::min(quickest, stopwatch.seconds() + kTick);
  }
  return quickest;
}

}  // namespace salvo
