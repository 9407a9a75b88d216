#include <algorithm>
#include <cmath>
#include <iostream>
#include <numeric>
#include <thread>

#include "absl/strings/str_format.h"
#include "backends/registry.h"
#include "base/status_macros.h"
#include "base/stopwatch.h"
#include "chess/fen.h"
#include "cli/subcommands.h"
#include "search/options/engine_options.h"
#include "uci/commands.h"

namespace salvo {
namespace {

struct BackendBenchSettings {
  BackendRequest backend;
  int batches = 100;
  int start_size = 1;
  int max_size = 256;
  int step = 1;
  std::string fen{chess::kStartFen};
  bool header_only_once = false;
  bool clippy = false;
  bool trace = false;
  bool peak = false;
};

// In seconds.
struct Timings {
  std::vector<double> firsts;  // Each thread's first batch.
  std::vector<double> others;
};

double Mean(const std::vector<double>& values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

// Times everything that a search would wait for, encoding and the softmax included.
absl::Status TimeBatches(Evaluator::Request& request, const chess::Game& game, int size,
                         std::span<double> seconds) {
  const chess::LegalMoves legal(game.position());
  for (double& duration : seconds) {
    const Stopwatch stopwatch;
    request.Clear();
    for (int i = 0; i < size; ++i) request.Add(game, Searchable(legal));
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
  std::vector<absl::Status> results(requests.size());
  std::vector<std::jthread> threads;
  for (size_t i = 0; i < requests.size(); ++i) {
    threads.emplace_back([&, i] {
      results[i] = TimeBatches(requests[i], game, size, std::span(seconds).subspan(i * each, each));
    });
  }
  threads.clear();
  Timings timings;
  for (const absl::Status& result : results) RETURN_IF_ERROR(result);
  for (size_t i = 0; i < seconds.size(); ++i) {
    (i % each == 0 ? timings.firsts : timings.others).push_back(seconds[i]);
  }
  return timings;
}

// Returns the mean evaluations a second. As in lc0, a batch's time is its share of the wall time.
double PrintRow(int size, Timings timings) {
  std::vector<double>& seconds = timings.others;
  for (double& duration : seconds) duration /= static_cast<double>(timings.firsts.size());
  std::ranges::sort(seconds);
  const double mean = Mean(seconds);
  double squares = 0;
  for (const double duration : seconds) squares += (duration - mean) * (duration - mean);
  const double deviation =
      std::sqrt(squares / std::max(1.0, static_cast<double>(seconds.size()) - 1));
  std::cout << absl::StrFormat("%4d,%9.0f,%8.4g,%7.4f,%7.4f,%8.0f,%8.0f,%8.0f,%10.4f,%11.4f", size,
                               size / mean, 1000 * mean, 1000 * deviation, deviation / mean,
                               size / seconds.front(), size / seconds[seconds.size() / 2],
                               size / seconds.back(), 1000 * std::ranges::max(timings.firsts),
                               1000 * Mean(timings.firsts));
  return size / mean;
}

// Marking the phases slows them, so these batches are apart from the timed ones.
absl::Status PrintTrace(Backend& backend, const chess::Game& game, int size, int batches) {
  Trace trace;
  ASSIGN_OR_RETURN(const std::unique_ptr<Batch> batch, backend.NewBatch(size));
  RETURN_IF_ERROR(batch->TraceInto(trace));
  const chess::LegalMoves legal(game.position());
  std::array<double, 4> sums{};
  for (int round = 0; round < batches; ++round) {
    const Stopwatch stopwatch;
    for (Query& query : batch->queries())
      WriteQuery(game, Searchable(legal), backend.traits().network.input, HistoryFill::kFenOnly,
                 query);
    const double pack = stopwatch.seconds();
    batch->Submit(size, {});
    RETURN_IF_ERROR(batch->Await());
    sums[0] += pack;
    sums[1] += trace.upload;
    sums[2] += trace.compute > 0 ? trace.compute : stopwatch.seconds() - pack;
    sums[3] += trace.download;
  }
  for (const double sum : sums) std::cout << absl::StrFormat(",%12.4f", 1000 * sum / batches);
  return absl::OkStatus();
}

void DeclareOptions(OptionSet& options, BackendBenchSettings& settings) {
  DeclareBackendOptions(options, settings.backend, BackendNames());
  options.Add({"batches", ""}, settings.batches, 1, 1'000'000, "Batches to time at each size.");
  options.Add({"start-batch-size", ""}, settings.start_size, 1, 1024, "The first batch size.");
  options.Add({"max-batch-size", ""}, settings.max_size, 1, 1024, "The last batch size.");
  options.Add({"batch-step", ""}, settings.step, 1, 256, "The step between batch sizes.");
  options.Add({"fen", ""}, settings.fen, "The position, which may be followed by 'moves ...'.");
  options.Add({"header-only-once", ""}, settings.header_only_once,
              "Does not repeat the header every 32 rows.");
  options.Add({"trace", ""}, settings.trace,
              "Adds where a lone batch's time goes: pack, upload, compute and download.");
  options.Add({"peak", ""}, settings.peak,
              "Adds the share of the processor's measured peak multiply-add rate that is reached.");
  options.Add({"clippy", ""}, settings.clippy, "Suggests a batch size at the end.");
}

}  // namespace

absl::Status RunBackendBench(const Invocation& invocation) {
  BackendBenchSettings settings;
  OptionSet options;
  DeclareOptions(options, settings);
  if (const auto exit = invocation.Parse(options)) return *exit;
  if (settings.start_size > settings.max_size) {
    return absl::InvalidArgumentError("--start-batch-size is above --max-batch-size");
  }
  ASSIGN_OR_RETURN(const chess::Game game,
                   ParsePosition("fen " + settings.fen, /*chess960=*/true, PrintNotice));
  if (chess::CountLegalMoves(game.position()) == 0) {
    return absl::InvalidArgumentError("the position has no legal move");
  }
  ASSIGN_OR_RETURN(const std::unique_ptr<Backend> backend,
                   LoadBackend(settings.backend, PrintNotice));
  Cache no_cache;
  Evaluator evaluator(*backend, no_cache, {});
  ASSIGN_OR_RETURN(const std::span<Evaluator::Request> requests,
                   evaluator.Requests(std::max(settings.backend.threads, 1), settings.max_size));
  RETURN_IF_ERROR(TimeThreads(requests, game, settings.start_size, 2).status());

  const std::optional<double> peak = settings.peak ? backend->MeasurePeakRate() : std::nullopt;
  if (settings.peak && !peak) return absl::InvalidArgumentError("--peak needs --backend=cpu");
  std::vector<double> rates;
  for (int size = settings.start_size; size <= settings.max_size; size += settings.step) {
    if (rates.empty() || (!settings.header_only_once && rates.size() % 32 == 0)) {
      std::cout << "size, mean nps, mean ms,   sdev,     cv, max nps,  median, min nps, first max, "
                   "first mean"
                << (settings.trace ? ",     pack ms,   upload ms,  compute ms, download ms" : "")
                << (peak ? ", of peak\n" : "\n");
    }
    ASSIGN_OR_RETURN(Timings timings, TimeThreads(requests, game, size, settings.batches));
    rates.push_back(PrintRow(size, std::move(timings)));
    if (settings.trace) RETURN_IF_ERROR(PrintTrace(*backend, game, size, settings.batches));
    if (peak) std::cout << absl::StrFormat(",%8.3f", rates.back() / *peak);
    std::cout << std::endl;
  }
  if (settings.clippy) {
    const double enough = 0.95 * std::ranges::max(rates);
    const auto first = std::ranges::find_if(rates, [&](double rate) { return rate >= enough; });
    std::cout << "Suggested --minibatch-size="
              << settings.start_size + settings.step * (first - rates.begin())
              << ", the smallest within 5% of the best speed.\n";
  }
  return absl::OkStatus();
}

}  // namespace salvo
