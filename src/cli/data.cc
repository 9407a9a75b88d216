#include <iostream>
#include <map>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "backends/registry.h"
#include "base/status_macros.h"
#include "cli/progress_line.h"
#include "cli/subcommands.h"
#include "data/conversion.h"
#include "data/teacher_games.h"
#include "runs/run_folder.h"
#include "search/options/engine_options.h"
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
absl::Status SettleLabels(const OptionSet& flags, LabelOptions& options, bool plays) {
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
                                   {"--policy-centipawns", options.teacher.lines > 1},
                                   {"--weights", by_network},
                                   {"--nodes", by_engine || by_network},
                                   {"--games", by_engine},
                                   {"--seed", plays},
                                   {"--random-moves", plays},
                                   {"--detours", plays},
                                   {"--skip-plies", !plays},
                                   {"--min-clock", !plays}}) {
    if (!used && flags.Changed(flag))
      return absl::InvalidArgumentError(
          absl::StrCat(flag, " has no use here; see --labels and --games"));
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

class DataCommand {
 public:
  absl::Status Run(const Invocation& invocation) {
    options_.engine.evaluator.policy_temperature = 1;
    DeclareFlags();
    if (const auto exit = invocation.Parse(flags_, &paths_)) return *exit;
    if (paths_.empty() && play_.games == 0)
      return absl::InvalidArgumentError("name the files or folders; see salvo data --help");
    if (dir_.empty()) {
      const Settings unused = SettingsOf(flags_);
      if (unused.empty() && play_.games == 0) return CheckTrainingFiles(paths_);
      return absl::InvalidArgumentError("writing training files needs --dir");
    }

    const std::optional<InputFormat> format = InputFormat::FromNumber(input_format_);
    if (!format) return absl::InvalidArgumentError("--input-format must be 1 to 5, 132 or 133");
    options_.format = *format;
    options_.teacher.settings = absl::StrSplit(engine_options_, ',', absl::SkipWhitespace());
    RETURN_IF_ERROR(SettleLabels(flags_, options_, /*plays=*/play_.games > 0));
    ChosenGames games(paths_, encoding_, filter_, notify_, CatchInterrupts());
    RETURN_IF_ERROR(games.status());
    RETURN_IF_ERROR(OpenFolder());
    return folder_.Close(Write(games));
  }

 private:
  void DeclareFlags() {
    flags_.Add({"dir", ""}, dir_, "Converts PGN or EPD files into training files in this folder.")
        .FreeOnResume();
    flags_.Add({"encoding", ""}, encoding_, games::GameFiles::kEncodingHelp).FreeOnResume();
    DeclareFilterFlags(flags_, filter_);
    flags_.AddEnum({"labels", ""}, options_.labels, {"moves", "evals", "engine", "network"},
                   "The targets: the moves played and the result; the moves and the evaluations in "
                   "the comments; those of --engine; or those of a search "
                   "with --weights. Naming an engine or weights implies the last two.");
    flags_.Add({"engine", ""}, options_.teacher.program, "A UCI engine's program.");
    flags_.Add({"engine-options", ""}, engine_options_, "Its options, as Name=value,Name=value.");
    flags_.Add({"nodes", ""}, options_.teacher.nodes, -1, INT64_MAX,
               "Nodes a position. Without a limit, an engine gets 1,000 and a network 1.");
    flags_.Add({"depth", ""}, options_.teacher.depth, -1, 1000, "The engine's depth.");
    flags_.Add({"multipv", ""}, options_.teacher.lines, 1, 255,
               "How many of the engine's moves share the policy.");
    flags_.Add({"policy-centipawns", ""}, options_.teacher.policy_centipawns, 0, 10'000,
               "A move's share falls by e for this many centipawns, or for more where one side is "
               "far ahead. 0 takes 0.05 of Q instead.");
    flags_
        .Add({"games", ""}, play_.games, 0, INT32_MAX,
             "Has the engine play this many varied games of its own. Any files are then books of "
             "openings.")
        .FreeOnResume();
    flags_.Add({"random-moves", ""}, play_.random_move_share, 0, 1,
               "The share of their moves that is drawn from all the legal ones.");
    flags_.Add({"detours", ""}, play_.detour_share, 0, 1,
               "The share of their undecided positions in which a random move, often a capture or "
               "a check, is labelled too but not played.");
    flags_.Add({"seed", ""}, play_.seed, 0, INT64_MAX, "Decides their openings and moves.");
    flags_.Add({"input-format", ""}, input_format_, 1, 133,
               "lc0's number for the input of the network to be trained.");
    folder_.DeclareFlags(flags_);
    DeclareEngineOptions(flags_, options_.engine, BackendNames());
  }

  absl::Status OpenFolder() {
    Settings settings = SettingsOf(flags_);
    if (options_.labels == Labels::kNetwork) {
      ASSIGN_OR_RETURN(settings["--weights"], NetworkSetting(options_.engine.backend.weights));
    }
    RETURN_IF_ERROR(folder_.Open(dir_));
    if (play_.games == 0) settings["games"] = GamesSetting(paths_, folder_.Recorded("games"));
    for (size_t i = 0; play_.games > 0 && i < paths_.size(); ++i) {
      ASSIGN_OR_RETURN(settings[absl::StrCat("book ", i + 1)], FileSetting(paths_[i]));
    }
    return folder_.Agree(settings, notify_);
  }

  absl::Status Write(ChosenGames& games) {
    const std::stop_token stop = CatchInterrupts();
    RecordFolder files(dir_, notify_, [&](const RecordFolder::Counts& now) {
      const double done =
          play_.games > 0 ? 1.0 * (now.games + now.present) / play_.games : games.share_read();
      progress_.Show(done, absl::StrFormat("%d games, %d records", now.games, now.records));
    });
    absl::Status status;
    if (play_.games > 0) {
      while (std::optional<chess::PgnGame> opening = games.Next())
        play_.openings.push_back(*std::move(opening));
      RETURN_IF_ERROR(games.status());
      status = PlayTeacherGames(play_, options_, files, stop);
    } else {
      status = ConvertGames(games, options_, files, LoadBackend, notify_, stop);
      status.Update(games.status());
    }
    // Ctrl-C reaches the engines too, and so may have come back as their failure.
    if (stop.stop_requested())
      status = absl::CancelledError("interrupted; the same command resumes");
    const RecordFolder::Counts counts = files.counts();
    if (!status.ok() && counts.games == 0) return status;
    progress_.Result(absl::StrFormat(
        "Games written   : %d\nRecords         : %d\nAlready there   : %d\nWithout labels  : "
        "%d\nUnreadable      : %d\nNot chosen      : %d",
        counts.games, counts.records, counts.present, counts.unlabelled, games.unreadable(),
        games.left_out()));
    return status;
  }

  OptionSet flags_;
  std::vector<std::string> paths_;
  std::string dir_;
  std::string encoding_;
  std::string engine_options_;
  int input_format_ = 1;
  GameFilter filter_;
  LabelOptions options_;
  TeacherGameOptions play_;
  RunFolder folder_{"data"};
  ProgressLine progress_;
  const Notifier notify_ = std::bind_front(&ProgressLine::Notice, &progress_);
};

}  // namespace

absl::Status RunData(const Invocation& invocation) { return DataCommand().Run(invocation); }

}  // namespace salvo
