#include <cmath>
#include <iostream>

#include "absl/strings/str_format.h"
#include "backends/registry.h"
#include "base/status_macros.h"
#include "chess/notation.h"
#include "cli/reference_benchmark.h"
#include "cli/subcommands.h"
#include "cli/suite.h"
#include "games/game_files.h"
#include "neural/sample_positions.h"
#include "search/options/engine_options.h"
#include "uci/commands.h"
#include "uci/info_lines.h"

namespace salvo {
namespace {

struct BenchmarkSettings {
  EngineOptions engine;
  int64_t nodes = -1;
  int move_time_ms = 10'000;
  int positions = static_cast<int>(kSamplePositions.size());
  std::string fen;
  std::string suite;
  std::string encoding;
};

class ProgressPrinter : public SearchListener {
 public:
  explicit ProgressPrinter(bool quiet) : quiet_(quiet) {}

  void OnReport(const Report& report) override {
    nodes = report.progress.nodes;
    choice = report.moves[0].edge;
    if (quiet_) return;
    std::cout << absl::StrFormat("Benchmark time %d ms, %d nodes, %d nps, move %s",
                                 std::chrono::duration_cast<Milliseconds>(report.elapsed).count(),
                                 nodes, PerSecond(nodes, report.elapsed),
                                 chess::ToUci(choice.move, /*chess960=*/true))
              << std::endl;
  }
  void OnGameOver(bool /*checkmate*/) override {}
  void OnError(const absl::Status& error) override { status.Update(error); }
  void OnBestMove(chess::Move best, chess::Move /*ponder*/) override {
    if (!quiet_) std::cout << "bestmove " << chess::ToUci(best, /*chess960=*/true) << std::endl;
  }

  int64_t nodes = 0;
  Edge choice;
  absl::Status status;

 private:
  bool quiet_;
};

// A fixed number of evaluated nodes, so that the count of all nodes, with those reached through
// transpositions, the cache and finished games, depends on every choice that the search makes.
// It takes seconds with a network of any size.
int64_t SignatureEvaluations(const NetworkTraits& network) {
  return std::clamp<int64_t>(100'000'000'000 / (network.multiply_adds + 1), 30, 50'000);
}

class Benchmark {
 public:
  explicit Benchmark(const BenchmarkSettings& settings) : settings_(settings) {}

  absl::Status Run() {
    RETURN_IF_ERROR(settings_.suite.empty() ? SearchPositions() : SolveSuite());
    const int64_t ms = std::chrono::duration_cast<Milliseconds>(elapsed_).count();
    std::cout << "\n===========================\nTotal time (ms) : " << ms
              << "\nNodes searched  : " << nodes_
              << "\nNodes/second    : " << PerSecond(nodes_, Milliseconds(ms + 1)) << '\n'
              << suite_summary_ << std::flush;
    return absl::OkStatus();
  }

 private:
  absl::Status SearchPositions() {
    std::vector<std::string> fens(kSamplePositions.begin(),
                                  kSamplePositions.begin() + settings_.positions);
    if (!settings_.fen.empty()) fens = {settings_.fen};
    for (size_t i = 0; i < fens.size(); ++i) {
      ASSIGN_OR_RETURN(const chess::Game game,
                       ParsePosition("fen " + fens[i], /*chess960=*/true, PrintNotice));
      RETURN_IF_ERROR(Prepare());
      std::cout << absl::StrFormat("\nPosition: %d/%d %s", i + 1, fens.size(), fens[i])
                << std::endl;
      RETURN_IF_ERROR(SearchOne(game).status());
    }
    return absl::OkStatus();
  }

  absl::Status SolveSuite() {
    ASSIGN_OR_RETURN(const std::vector<Problem> problems,
                     ReadSuite(settings_.suite, settings_.encoding, PrintNotice));
    constexpr std::array kWords{"solved", "unsolved", "FALSE MATE"};
    std::array<int, kWords.size()> counts{};
    int done = 0;
    for (const Problem& problem : problems) {
      RETURN_IF_ERROR(Prepare());
      ASSIGN_OR_RETURN(const Edge choice, SearchOne(chess::Game(problem.position)));
      const auto verdict = static_cast<size_t>(choice.move.is_null() ? Problem::Verdict::kUnsolved
                                                                     : problem.Judge(choice));
      ++counts[verdict];
      std::cout << absl::StrFormat(
                       "%d/%d %-10s %-7s %s", ++done, problems.size(), kWords[verdict],
                       choice.move.is_null() ? "none" : chess::ToSan(problem.position, choice.move),
                       problem.name)
                << std::endl;
    }
    suite_summary_ = absl::StrFormat("Solved          : %d of %d\nFalse mates     : %d\n",
                                     counts[0], problems.size(), counts[2]);
    return absl::OkStatus();
  }

  absl::Status Prepare() {
    engine_.ForgetGraph();
    return engine_.Configure(settings_.engine);
  }

  absl::StatusOr<Edge> SearchOne(const chess::Game& game) {
    Limits limits;
    if (settings_.nodes >= 0) limits.nodes = settings_.nodes;
    if (settings_.move_time_ms >= 0) limits.move_time = Milliseconds(settings_.move_time_ms);
    if (!limits.has_fixed_limit()) {
      limits.evaluations = SignatureEvaluations(engine_.backend()->traits().network);
    }
    ProgressPrinter printer(/*quiet=*/!settings_.suite.empty());
    engine_.Go(game, limits, printer);
    if (Supervisor* search = engine_.search()) search->Wait();
    elapsed_ += Clock::now() - limits.start;
    RETURN_IF_ERROR(printer.status);
    nodes_ += printer.nodes;
    return printer.choice;
  }

  const BenchmarkSettings& settings_;
  Engine engine_{LoadBackend, PrintNotice};
  int64_t nodes_ = 0;
  Clock::duration elapsed_{};
  std::string suite_summary_;
};

absl::Status ParseAndMeasure(const Invocation& invocation, BenchmarkSettings settings) {
  settings.engine.cache_entries = 200'000;
  settings.engine.search.move_overhead_ms = 0;
  OptionSet options;
  options.Add({"nodes", ""}, settings.nodes, -1, INT64_MAX, "Nodes a position; -1 for no limit.");
  options.Add({"movetime", ""}, settings.move_time_ms, -1, INT32_MAX,
              "Milliseconds a position; -1 for no limit. With neither limit, a fixed number of "
              "nodes is evaluated, chosen by the network's size.");
  options.Add({"num-positions", ""}, settings.positions, 1, kSamplePositions.size(),
              "How many of the built-in positions to search.");
  options.Add({"fen", ""}, settings.fen,
              "A position to search instead, which may be followed by 'moves ...'.");
  options.Add({"encoding", ""}, settings.encoding, games::GameFiles::kEncodingHelp);
  options.Add({"suite", ""}, settings.suite,
              "An EPD file of test positions to search instead, counting those that are solved.");
  ReferenceOptions reference;
  bool tabulates = false;
  options.Add(
      {"reference", ""}, tabulates,
      "Instead times generated networks, with every backend and precision. The next two imply it.");
  DeclareReferenceFlags(options, reference);
  DeclareEngineOptions(options, settings.engine, BackendNames());
  if (const auto exit = invocation.Parse(options)) return *exit;
  if (tabulates || reference.json || reference.price_per_hour > 0)
    return RunInferenceReference(reference, settings.engine.backend);
  return Benchmark(settings).Run();
}

}  // namespace

absl::Status RunBenchmark(const Invocation& invocation) { return ParseAndMeasure(invocation, {}); }

// One thread and no clock, so that nothing depends on timing.
absl::Status RunBench(const Invocation& invocation) {
  BenchmarkSettings settings;
  settings.engine.backend.threads = 1;
  settings.move_time_ms = -1;
  settings.positions = 10;
  return ParseAndMeasure(invocation, settings);
}

}  // namespace salvo
