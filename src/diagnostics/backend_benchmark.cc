#include "diagnostics/backend_benchmark.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/strings/str_format.h"
#include "base/parallel.h"
#include "base/status_macros.h"
#include "base/stopwatch.h"
#include "chess/movegen.h"
#include "neural/evaluator.h"

namespace salvo {
namespace {

// In seconds.
struct Timings {
  std::vector<double> firsts;  // Each thread's first batch.
  std::vector<double> others;  // Rising. As in lc0, a batch's time is its share of the wall time.
};

double Mean(const std::vector<double>& values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

// As many as a query holds.
std::vector<chess::Move> MovesOf(const chess::Game& game) {
  const chess::LegalMoves legal(game.position());
  return {legal.data(), legal.data() + std::min(legal.size(), kMaxMoves)};
}

// Times everything that a search would wait for, encoding and the softmax included.
absl::Status TimeBatches(Evaluator::Request& request, const chess::Game& game, int size,
                         std::span<double> seconds) {
  const std::vector<chess::Move> moves = MovesOf(game);
  for (double& duration : seconds) {
    const Stopwatch stopwatch;
    request.Clear();
    for (int i = 0; i < size; ++i) request.Add(game, moves);
    request.Submit({});
    RETURN_IF_ERROR(request.Await());
    duration = stopwatch.seconds();
  }
  return absl::OkStatus();
}

absl::StatusOr<Timings> TimeThreads(std::span<Evaluator::Request> requests, const chess::Game& game,
                                    int size, int batches) {
  const size_t each = std::max<size_t>(2, (batches + requests.size() - 1) / requests.size());
  std::vector<double> seconds(requests.size() * each);
  RETURN_IF_ERROR(InParallel(static_cast<int>(requests.size()), [&](int i) {
    return TimeBatches(requests[i], game, size, std::span(seconds).subspan(i * each, each));
  }));
  Timings timings;
  for (size_t i = 0; i < seconds.size(); ++i) {
    if (i % each == 0) timings.firsts.push_back(seconds[i]);
    if (i % each != 0) timings.others.push_back(seconds[i] / static_cast<double>(requests.size()));
  }
  std::ranges::sort(timings.others);
  return timings;
}

// In lc0's columns.
std::string RowOf(int size, const Timings& timings) {
  const std::vector<double>& seconds = timings.others;
  const double mean = Mean(seconds);
  double squares = 0;
  for (const double duration : seconds) squares += (duration - mean) * (duration - mean);
  const double deviation =
      std::sqrt(squares / std::max(1.0, static_cast<double>(seconds.size()) - 1));
  return absl::StrFormat("%4d,%9.0f,%8.4g,%7.4f,%7.4f,%8.0f,%8.0f,%8.0f,%10.4f,%11.4f", size,
                         size / mean, 1000 * mean, 1000 * deviation, deviation / mean,
                         size / seconds.front(), size / seconds[seconds.size() / 2],
                         size / seconds.back(), 1000 * std::ranges::max(timings.firsts),
                         1000 * Mean(timings.firsts));
}

// Marking the phases slows them, so these batches are apart from the timed ones.
absl::Status AppendTrace(Backend& backend, const chess::Game& game, int size, int batches,
                         std::string& row) {
  Trace trace;
  ASSIGN_OR_RETURN(const std::unique_ptr<Batch> batch, backend.NewBatch(size));
  RETURN_IF_ERROR(batch->TraceInto(trace));
  const std::vector<chess::Move> moves = MovesOf(game);
  std::array<double, 4> sums{};
  for (int round = 0; round < batches; ++round) {
    const Stopwatch stopwatch;
    for (Query& query : batch->queries())
      WriteQuery(game, moves, backend.traits().network.input, HistoryFill::kFenOnly, query);
    const double pack = stopwatch.seconds();
    batch->Submit(size, {});
    RETURN_IF_ERROR(batch->Await());
    sums[0] += pack;
    sums[1] += trace.upload;
    sums[2] += trace.compute > 0 ? trace.compute : stopwatch.seconds() - pack;
    sums[3] += trace.download;
  }
  for (const double sum : sums) absl::StrAppendFormat(&row, ",%12.4f", 1000 * sum / batches);
  return absl::OkStatus();
}

}  // namespace

absl::Status BenchmarkBackend(Backend& backend, const chess::Game& game,
                              const BackendBenchmarkOptions& options, const Notifier& print) {
  constexpr size_t kRowsPerHeader = 32;
  constexpr double kNearlyBest = 0.95;
  Cache no_cache;
  Evaluator evaluator(backend, no_cache, {});
  ASSIGN_OR_RETURN(const std::span<Evaluator::Request> requests,
                   evaluator.Requests(options.threads, options.max_size));
  RETURN_IF_ERROR(TimeThreads(requests, game, options.start_size, 1).status());  // Warms up.

  const std::optional<double> peak = options.peak ? backend.MeasurePeakRate() : std::nullopt;
  if (options.peak && !peak) return absl::InvalidArgumentError("--peak needs --backend=cpu");
  std::string header =
      "size, mean nps, mean ms,   sdev,     cv, max nps,  median, min nps, first max, first mean";
  if (options.trace) header += ",     pack ms,   upload ms,  compute ms, download ms";
  if (peak) header += ", of peak";
  std::vector<double> rates;
  for (int size = options.start_size; size <= options.max_size; size += options.step) {
    if (options.header_only_once ? rates.empty() : rates.size() % kRowsPerHeader == 0)
      print(header);
    ASSIGN_OR_RETURN(const Timings timings, TimeThreads(requests, game, size, options.batches));
    rates.push_back(size / Mean(timings.others));
    std::string row = RowOf(size, timings);
    if (options.trace) RETURN_IF_ERROR(AppendTrace(backend, game, size, options.batches, row));
    if (peak) absl::StrAppendFormat(&row, ",%8.3f", rates.back() / *peak);
    print(row);
  }
  if (!options.suggests) return absl::OkStatus();
  const double enough = kNearlyBest * std::ranges::max(rates);
  const auto first = std::ranges::find_if(rates, [&](double rate) { return rate >= enough; });
  print(absl::StrFormat("Suggested --minibatch-size=%d, the smallest within 5%% of the best speed.",
                        options.start_size + options.step * (first - rates.begin())));
  return absl::OkStatus();
}

}  // namespace salvo
