// salvo analyse: annotates games and positions.
#include "absl/strings/str_format.h"
#include "analysis/analysis.h"
#include "analysis/analysis_writer.h"
#include "backends/registry.h"
#include "base/status_macros.h"
#include "cli/progress_line.h"
#include "cli/subcommands.h"
#include "system/terminal.h"

namespace salvo {

absl::Status RunAnalyse(const Invocation& invocation) {
  AnalysisOptions options;
  AnalysisPaths outputs;
  std::string encoding;
  OptionSet flags;
  flags.Add({"nodes", ""}, options.nodes, 1, INT64_MAX, "Nodes a position.");
  flags.Add({"pgn", ""}, outputs.pgn,
            "Writes the games here, with evaluations and marked mistakes. With no output named, "
            "they go to the standard output.");
  flags.Add({"json", ""}, outputs.json, "Writes a line of JSON for each position here.");
  flags.Add({"html", ""}, outputs.html,
            "Writes a page with the board and the win, draw and loss curve here.");
  flags.Add({"encoding", ""}, encoding, games::GameFiles::kEncodingHelp);
  flags.Add({"parallelism", ""}, options.parallelism, 0, 65'536,
            "Positions at once. 0 is enough to fill the backend's batches.");
  DeclareEngineOptions(flags, options.engine, BackendNames());
  std::vector<std::string> inputs;
  if (const auto exit = invocation.Parse(flags, &inputs)) return *exit;
  if (inputs.empty())
    return absl::InvalidArgumentError("name a PGN or EPD file; see salvo analyse --help");
  if (outputs.pgn.empty() && outputs.json.empty() && outputs.html.empty()) outputs.pgn = "-";

  ProgressLine line;
  const Notifier notify = std::bind_front(&ProgressLine::Notice, &line);
  games::GameFiles files(inputs, encoding, notify);
  RETURN_IF_ERROR(files.status());
  AnalysisWriter writer(outputs);
  RETURN_IF_ERROR(writer.Open(files, options.engine));
  AnalysisProgress progress;
  const auto on_progress = [&](const AnalysisProgress& now) {
    progress = now;
    line.Show(now.share_done,
              absl::StrFormat("%d of %d%s positions, %d nodes", now.positions_finished,
                              now.positions_read, now.has_read_all ? "" : " or more", now.nodes));
  };
  const auto on_game = [&](const AnalysedGame& game) {
    if (outputs.pgn == "-") line.Clear();
    return writer.Write(game);
  };
  absl::Status status =
      Analyse(files, options, LoadBackend, {notify, on_progress, on_game, CatchInterrupts()});
  RETURN_IF_ERROR(writer.Commit());
  if (progress.positions_finished > 0) {
    notify(absl::StrFormat("Games analysed: %d of %d; skipped as unreadable: %d",
                           progress.games_finished, progress.games_read, files.skipped()));
  }
  return status;
}

}  // namespace salvo
