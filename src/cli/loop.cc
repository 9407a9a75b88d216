#include "loop/loop.h"

#include "absl/strings/str_format.h"
#include "backends/registry.h"
#include "base/status_macros.h"
#include "cli/progress_line.h"
#include "cli/ranks.h"
#include "cli/subcommands.h"
#include "cli/training_flags.h"
#include "search/options/engine_options.h"
#include "selfplay/side_flags.h"
#include "system/terminal.h"

namespace salvo {

absl::Status RunLoop(const Invocation& invocation) {
  LoopOptions options;
  Toggle tensor_cores = Toggle::kAuto;
  OptionSet flags;
  flags
      .Add({"generations", ""}, options.generations, 0, kMostGenerations,
           "Rounds of self-play, training and a match.")
      .FreeOnResume();
  flags.Add({"games", ""}, options.games, 1, INT32_MAX, "Self-play games a generation.")
      .FreeOnResume();
  flags.Add({"window", ""}, options.window, 1, 9999,
            "Training draws on the games of this many generations.");
  flags
      .Add({"match-games", ""}, options.match_games, 1, INT32_MAX,
           "Games between the new network and the best one.")
      .FreeOnResume();
  flags.Add({"gate", ""}, options.gate, 0, 100,
            "The score, in per cent, with which the new one takes over.");
  flags
      .Add({"parallelism", ""}, options.parallelism, 0, 65'536,
           "Games at once. 0 is enough to fill the backend's batches.")
      .FreeOnResume();
  DeclareTrainingFlags(flags, options.training, tensor_cores);
  RunFolder folder("loop", {"--shape", "--weights"});
  folder.DeclareFlags(flags);
  DeclareSideFlags(flags, options.side, BackendNames());
  if (const auto exit = invocation.Parse(flags)) return *exit;
  return RunOnRanks([&](Cluster& cluster) -> absl::Status {
    ASSIGN_OR_RETURN(
        const TrainingDevices devices,
        PrepareTraining(options.training, options.side.engine.backend, tensor_cores, cluster));
    RETURN_IF_ERROR(OpenTrainingFolder(flags, options.training, folder, cluster));
    ProgressLine progress;
    const auto on_generation = [&](const Generation& generation) {
      const auto& [number, time, values] = generation.measurement;
      progress.Result(absl::StrFormat(
          "Generation %d: policy %.4f, value %.4f, match %+.0f +/- %.0f Elo, %s", number,
          values.at("training/policy_loss"), values.at("training/value_loss"),
          values.at("match/elo"), values.at("match/error"),
          generation.best == number ? "takes over" : "rejected"));
    };
    RETURN_IF_ERROR(folder.Close(
        RunLearningLoop(options, LoadBackend, devices, cluster,
                        {std::bind_front(&ProgressLine::Notice, &progress),
                         [&](const std::string& phase, double done) { progress.Show(done, phase); },
                         on_generation, CatchInterrupts()})));
    if (cluster.leads())
      progress.Result("The best network is " +
                      (std::filesystem::path(options.training.folder) / "net.pb.gz").string() +
                      ", beside report.html");
    return absl::OkStatus();
  });
}

}  // namespace salvo
