#include <iostream>
#include <numeric>

#include "absl/strings/str_format.h"
#include "analysis/analysis.h"
#include "backends/registry.h"
#include "base/status_macros.h"
#include "cli/game_files.h"
#include "cli/progress_line.h"
#include "cli/subcommands.h"
#include "search/options/engine_options.h"
#include "system/files.h"
#include "system/terminal.h"

namespace salvo {
namespace {

class AnalyseCommand {
 public:
  absl::Status Run(const Invocation& invocation) {
    engine_.search.max_prefetch = 0;
    OptionSet flags;
    flags.Add({"nodes", ""}, nodes_, 1, INT64_MAX, "Nodes a position.");
    flags.Add({"pgn", ""}, pgn_,
              "Writes the games here, with evaluations and marked mistakes. With no output named, "
              "they go to the standard output.");
    flags.Add({"json", ""}, json_, "Writes a line of JSON for each position here.");
    flags.Add({"html", ""}, html_,
              "Writes a page with the board and the win, draw and loss curve here.");
    flags.Add({"parallelism", ""}, parallelism_, 0, 65'536,
              "Positions at once. 0 is enough to fill the backend's batches.");
    DeclareEngineOptions(flags, engine_, BackendNames());
    std::vector<std::string> inputs;
    if (const auto exit = invocation.Parse(flags, &inputs)) return *exit;
    if (inputs.empty())
      return absl::InvalidArgumentError("name a PGN or EPD file; see salvo analyse --help");
    RETURN_IF_ERROR(CheckOutputs(inputs));

    GameFiles files(inputs, PrintNotice);
    while (std::optional<chess::PgnGame> game = files.Next())
      missing_.push_back(games_.emplace_back(*std::move(game)).verdicts.size());
    RETURN_IF_ERROR(files.status());
    absl::Status status = Search();
    std::vector<const AnalysedGame*> finished;
    for (size_t i = 0; i < games_.size() && missing_[i] == 0; ++i) finished.push_back(&games_[i]);
    if (finished.empty()) return status;
    RETURN_IF_ERROR(Write(finished));
    PrintNotice(absl::StrFormat("Games analysed: %d of %d; skipped as unreadable: %d",
                                finished.size(), games_.size(), files.skipped()));
    return status;
  }

 private:
  absl::Status CheckOutputs(std::vector<std::string> taken) const {
    for (const std::string& output : {pgn_, json_, html_}) {
      if (output.empty()) continue;
      std::error_code ignored;
      for (const std::string& other : taken) {
        if (other != output && !std::filesystem::equivalent(other, output, ignored)) continue;
        return absl::InvalidArgumentError("'" + output +
                                          "' is named twice, and would be overwritten");
      }
      RETURN_IF_ERROR(OutputFile().Open(output));
      taken.push_back(output);
    }
    return absl::OkStatus();
  }

  absl::Status Search() {
    SearchPool pool(LoadBackend, PrintNotice, CatchInterrupts());
    RETURN_IF_ERROR(pool.AddPlayer(engine_).status());
    ProgressLine progress;
    const size_t total = std::accumulate(missing_.begin(), missing_.end(), size_t{0});
    size_t done = 0;
    return Analyse(games_, pool, engine_.search, nodes_, parallelism_, [&](size_t game) {
      --missing_[game];
      ++done;
      progress.Show(static_cast<double>(done) / static_cast<double>(total),
                    absl::StrFormat("%d of %d positions", done, total));
    });
  }

  absl::Status Write(const std::vector<const AnalysedGame*>& games) const {
    const bool prints = pgn_.empty() && json_.empty() && html_.empty();
    std::string pgn;
    std::string json;
    for (size_t i = 0; i < games.size(); ++i) {
      if (prints || !pgn_.empty()) pgn += ToAnnotatedPgn(*games[i]);
      if (!json_.empty()) json += ToJsonLines(*games[i], static_cast<int>(i) + 1);
    }
    absl::Status status;
    if (prints) std::cout << pgn;
    if (!pgn_.empty()) status.Update(WriteFile(pgn_, pgn));
    if (!json_.empty()) status.Update(WriteFile(json_, json));
    if (!html_.empty()) status.Update(WriteFile(html_, AnalysisPage(games)));
    return status;
  }

  EngineOptions engine_;
  int64_t nodes_ = 1000;
  int parallelism_ = 0;
  std::string pgn_;
  std::string json_;
  std::string html_;
  std::vector<AnalysedGame> games_;
  std::vector<size_t> missing_;  // Each game's verdicts that are still to come.
};

}  // namespace

absl::Status RunAnalyse(const Invocation& invocation) { return AnalyseCommand().Run(invocation); }

}  // namespace salvo
