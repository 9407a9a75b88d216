// salvo analyse: annotates games and positions.
#include "absl/strings/match.h"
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
  std::string player;
  OptionSet flags;
  flags.Add({"nodes", ""}, options.study.nodes, 1, INT64_MAX,
            "Nodes a position. A move whose mark is in doubt gets several times as many.");
  flags.Add({"movetime", ""}, options.study.move_time_ms, 0, 999'999'999,
            "Milliseconds a position, one position at a time. With it, nodes are limited only if "
            "--nodes is given. 0 is none.");
  flags.Add({"multipv", ""}, options.engine.search.multi_pv, 1, 500,
            "Lines of play for each position.");
  flags.Add({"pgn", ""}, outputs.pgn,
            "Writes the games here, with evaluations and marked mistakes. With no output named, "
            "they go to the standard output.");
  flags.Add({"json", ""}, outputs.json, "Writes a line of JSON for each position here.");
  flags.Add({"html", ""}, outputs.html,
            "Writes a page here, on which to review the games and practise their mistakes.");
  flags.Add({"player", ""}, player, "A name, or part of one. The page takes that player's side.");
  flags.Add({"human", ""}, options.human,
            "A network that imitates people, such as Maia. It says how likely they are to avoid "
            "each mistake.");
  flags.Add({"graph", ""}, options.graph,
            "Continues from the search graph in this file, if there is one, and saves it there, "
            "after Ctrl-C too. Positions are then searched one at a time.");
  flags.Add({"encoding", ""}, encoding, games::GameFiles::kEncodingHelp);
  flags.Add({"parallelism", ""}, options.parallelism, 0, 65'536,
            "Positions at once. 0 is enough to fill the backend's batches.");
  DeclareEngineOptions(flags, options.engine, BackendNames());
  std::vector<std::string> inputs;
  if (const auto exit = invocation.Parse(flags, &inputs)) return *exit;
  if (inputs.empty())
    return absl::InvalidArgumentError("name a PGN or EPD file; see salvo analyse --help");
  if (outputs.pgn.empty() && outputs.json.empty() && outputs.html.empty()) outputs.pgn = "-";
  if (!player.empty() && outputs.html.empty())
    return absl::InvalidArgumentError("--player needs --html");
  if (options.takes_turns() && options.parallelism > 1)
    return absl::InvalidArgumentError("--movetime and --graph leave no room for --parallelism");
  const bool names_nodes = std::ranges::any_of(invocation.flags, [](const std::string& flag) {
    return absl::EqualsIgnoreCase(flag.substr(0, flag.find('=')), "--nodes");
  });
  if (options.study.move_time_ms > 0 && !names_nodes) options.study.nodes = INT64_MAX;
  options.study.lists_choices = !outputs.html.empty() || !options.human.empty();

  ProgressLine line;
  const Notifier notify = std::bind_front(&ProgressLine::Notice, &line);
  games::GameFiles files(inputs, encoding, notify);
  RETURN_IF_ERROR(files.status());
  AnalysisWriter writer(outputs, player);
  RETURN_IF_ERROR(writer.Open(files, options));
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
    if (!player.empty())
      notify(absl::StrFormat("Games of '%s': %d", player, writer.games_of_player()));
  }
  return status;
}

}  // namespace salvo
