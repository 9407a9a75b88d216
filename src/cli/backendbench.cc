// salvo backendbench
#include "backends/registry.h"
#include "base/status_macros.h"
#include "chess/fen.h"
#include "chess/movegen.h"
#include "cli/subcommands.h"
#include "diagnostics/backend_benchmark.h"
#include "search/options/engine_options.h"
#include "uci/commands.h"

namespace salvo {

absl::Status RunBackendBench(const Invocation& invocation) {
  BackendRequest request;
  BackendBenchmarkOptions settings;
  std::string fen{chess::kStartFen};
  OptionSet options;
  DeclareBackendOptions(options, request, BackendNames());
  options.Add({"batches", ""}, settings.batches, 1, 1'000'000, "Batches to time at each size.");
  options.Add({"start-batch-size", ""}, settings.start_size, 1, 1024, "The first batch size.");
  options.Add({"max-batch-size", ""}, settings.max_size, 1, 1024, "The last batch size.");
  options.Add({"batch-step", ""}, settings.step, 1, 256, "The step between batch sizes.");
  options.Add({"fen", ""}, fen, "The position, which may be followed by 'moves ...'.");
  options.Add({"header-only-once", ""}, settings.header_only_once,
              "Does not repeat the header every 32 rows.");
  options.Add({"trace", ""}, settings.trace,
              "Adds where a lone batch's time goes: pack, upload, compute and download.");
  options.Add({"peak", ""}, settings.peak,
              "Adds the share of the processor's measured peak multiply-add rate that is reached.");
  options.Add({"clippy", ""}, settings.suggests, "Suggests a batch size at the end.");
  if (const auto exit = invocation.Parse(options)) return *exit;
  if (settings.start_size > settings.max_size) {
    return absl::InvalidArgumentError("--start-batch-size is above --max-batch-size");
  }
  ASSIGN_OR_RETURN(const chess::Game game,
                   ParsePosition("fen " + fen, /*chess960=*/true, PrintNotice));
  if (chess::CountLegalMoves(game.position()) == 0) {
    return absl::InvalidArgumentError("the position has no legal move");
  }
  ASSIGN_OR_RETURN(const std::unique_ptr<Backend> backend, LoadBackend(request, PrintNotice));
  settings.threads = std::max(request.threads, 1);
  return BenchmarkBackend(*backend, game, settings, PrintResult);
}

}  // namespace salvo
