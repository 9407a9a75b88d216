#include <iostream>
#include <map>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "backends/registry.h"
#include "base/status_macros.h"
#include "cli/progress_line.h"
#include "cli/subcommands.h"
#include "games/game_files.h"
#include "runs/run_folder.h"
#include "search/options/engine_options.h"
#include "selfplay/conversion.h"
#include "system/terminal.h"
#include "training/data_summary.h"

namespace salvo {
namespace {

absl::Status CheckTrainingFiles(const std::vector<std::string>& paths) {
  ProgressLine progress;
  ASSIGN_OR_RETURN(const DataSummary summary,
                   SummariseData(paths, std::bind_front(&ProgressLine::Notice, &progress),
                                 [&](double done) { progress.Show(done, "checking"); }));
  const auto listed = [](const std::map<int, int64_t>& records) {
    return absl::StrJoin(records, ", ", [](std::string* out, const auto& kind) {
      absl::StrAppendFormat(out, "%d (%d records)", kind.first, kind.second);
    });
  };
  progress.Result(absl::StrFormat(
      "Files           : %d\nDamaged files   : %d\nGames           : %d\nRecords         : "
      "%d\nVersions        : %s\nInput formats   : %s\n"
      "Results         : White %d, drawn %d, Black %d\nMean visits     : %.1f",
      summary.files, summary.damaged, summary.games, summary.records, listed(summary.versions),
      listed(summary.input_formats), summary.outcomes[2], summary.outcomes[1], summary.outcomes[0],
      summary.visits / std::max<double>(summary.records, 1)));
  return summary.damaged == 0
             ? absl::OkStatus()
             : absl::DataLossError(absl::StrCat("damaged files: ", summary.damaged));
}

// Naming an engine or weights implies their labels. Flags that the labels would ignore are errors.
absl::Status SettleLabels(const OptionSet& flags, ConversionOptions& options) {
  if (!flags.Changed("--labels") && flags.Changed("--engine")) options.labels = Labels::kEngine;
  if (!flags.Changed("--labels") && flags.Changed("--weights")) options.labels = Labels::kNetwork;
  const bool by_engine = options.labels == Labels::kEngine;
  const bool by_network = options.labels == Labels::kNetwork;
  if (by_engine && options.teacher.program.empty())
    return absl::InvalidArgumentError("--labels=engine needs --engine");
  for (const auto& [flag, used] : {std::pair("--engine", by_engine),
                                   {"--engine-options", by_engine},
                                   {"--depth", by_engine},
                                   {"--multipv", by_engine},
                                   {"--weights", by_network},
                                   {"--nodes", by_engine || by_network}}) {
    if (!used && flags.Changed(flag))
      return absl::InvalidArgumentError(
          absl::StrCat(flag, " has no use with these labels; see --labels"));
  }
  if (options.teacher.nodes < 0 && by_network) options.teacher.nodes = 1;
  if (options.teacher.nodes < 0 && options.teacher.depth < 0 && by_engine)
    options.teacher.nodes = 1000;
  return absl::OkStatus();
}

// Lists every file that was converted. Each game has a file of its own, so any may be added.
Setting GamesSetting(const std::vector<std::string>& paths, const Setting* recorded) {
  std::set<std::string> all(paths.begin(), paths.end());
  if (recorded) all.merge(std::set<std::string>(absl::StrSplit(recorded->value, '\n')));
  return {absl::StrJoin(all, "\n"), "any"};
}

absl::Status ConvertGameFiles(const std::vector<std::string>& paths, const std::string& encoding,
                              const ConversionOptions& options) {
  ProgressLine progress;
  const Notifier notify = std::bind_front(&ProgressLine::Notice, &progress);
  games::GameFiles games(paths, encoding, notify);
  ConversionCounts counts;
  absl::Status status = ConvertGames(
      options, [&] { return games.Next(); }, LoadBackend, notify,
      [&](const ConversionCounts& now) {
        counts = now;
        progress.Show(-1, absl::StrFormat("%d games, %d records", now.games, now.records));
      },
      CatchInterrupts());
  status.Update(games.status());
  if (!status.ok() && counts.games == 0) return status;
  progress.Result(absl::StrFormat(
      "Games written   : %d\nRecords         : %d\nAlready there   : %d\nWithout labels  : "
      "%d\nUnreadable      : %d",
      counts.games, counts.records, counts.present, counts.unlabelled, games.skipped()));
  return status;
}

}  // namespace

absl::Status RunData(const Invocation& invocation) {
  ConversionOptions options;
  options.engine.evaluator.policy_temperature = 1;
  std::string settings;
  std::string encoding;
  int input_format = 1;
  OptionSet flags;
  flags
      .Add({"dir", ""}, options.folder,
           "Converts PGN or EPD files into training files in this folder.")
      .FreeOnResume();
  flags.Add({"encoding", ""}, encoding, games::GameFiles::kEncodingHelp).FreeOnResume();
  flags.AddEnum({"labels", ""}, options.labels, {"moves", "evals", "engine", "network"},
                "The targets: the moves played and the result; the moves and the evaluations in "
                "the comments; those of --engine; or those of a search "
                "with --weights. Naming an engine or weights implies the last two.");
  flags.Add({"engine", ""}, options.teacher.program, "A UCI engine's program.");
  flags.Add({"engine-options", ""}, settings, "Its options, as Name=value,Name=value.");
  flags.Add({"nodes", ""}, options.teacher.nodes, -1, INT64_MAX,
            "Nodes a position. Without a limit, an engine gets 1,000 and a network 1.");
  flags.Add({"depth", ""}, options.teacher.depth, -1, 1000, "The engine's depth.");
  flags.Add({"multipv", ""}, options.teacher.lines, 1, 255,
            "How many of the engine's moves share the policy.");
  flags.Add({"input-format", ""}, input_format, 1, 133,
            "lc0's number for the input of the network to be trained.");
  RunFolder folder("data");
  folder.DeclareFlags(flags);
  DeclareEngineOptions(flags, options.engine, BackendNames());
  std::vector<std::string> paths;
  if (const auto exit = invocation.Parse(flags, &paths)) return *exit;
  if (paths.empty())
    return absl::InvalidArgumentError("name the files or folders; see salvo data --help");
  if (options.folder.empty()) {
    const Settings unused = SettingsOf(flags);
    if (unused.empty()) return CheckTrainingFiles(paths);
    return absl::InvalidArgumentError(unused.begin()->first +
                                      " is for converting games, which needs --dir");
  }

  const std::optional<InputFormat> format = InputFormat::FromNumber(input_format);
  if (!format) return absl::InvalidArgumentError("--input-format must be 1 to 5, 132 or 133");
  options.format = *format;
  options.teacher.settings = absl::StrSplit(settings, ',', absl::SkipWhitespace());
  RETURN_IF_ERROR(SettleLabels(flags, options));

  Settings recorded = SettingsOf(flags);
  if (options.labels == Labels::kNetwork) {
    ASSIGN_OR_RETURN(recorded["--weights"], NetworkSetting(options.engine.backend.weights));
  }
  RETURN_IF_ERROR(folder.Open(options.folder));
  recorded["games"] = GamesSetting(paths, folder.Recorded("games"));
  RETURN_IF_ERROR(folder.Agree(recorded, PrintNotice));
  return folder.Close(ConvertGameFiles(paths, encoding, options));
}

}  // namespace salvo
