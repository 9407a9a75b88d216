#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "backends/registry.h"
#include "base/path_list.h"
#include "base/status_macros.h"
#include "cli/progress_line.h"
#include "cli/ranks.h"
#include "cli/reference_benchmark.h"
#include "cli/subcommands.h"
#include "cli/training_flags.h"
#include "search/options/engine_options.h"
#include "system/terminal.h"

namespace salvo {
namespace {

std::string Described(const Measurement& measurement, const std::string& set) {
  const auto value = [&](const char* name) { return measurement.values.at(set + "/" + name); };
  return absl::StrFormat("policy %.4f (%.1f%%), value %.4f (%.1f%%)", value("policy_loss"),
                         value("policy_accuracy"), value("value_loss"), value("value_accuracy"));
}

// The validation losses that rose over the run, in words.
std::string WhatGotWorse(const History& history) {
  std::vector<std::string> worse;
  for (const std::string head : {"policy", "value"}) {
    const std::string name = "validation/" + head + "_loss";
    const auto& first = history.front().values;
    const auto& last = history.back().values;
    if (first.contains(name) && last.contains(name) && last.at(name) > first.at(name)) {
      worse.push_back(absl::StrFormat("its %s loss in validation rose from %.4f to %.4f", head,
                                      first.at(name), last.at(name)));
    }
  }
  return absl::StrJoin(worse, ", and ");
}

absl::Status TrainAndReport(const TrainingOptions& options, const TrainingDevices& devices,
                            Cluster& cluster) {
  ProgressLine progress;
  const auto on_step = [&](const Measurement& now) {
    progress.Show(
        static_cast<double>(now.step) / static_cast<double>(options.steps),
        absl::StrFormat("step %d, %.0f positions/s, %s", now.step,
                        now.values.at("run/positions_per_second"), Described(now, "training")));
    if (now.values.contains("validation/policy_loss"))
      progress.Result(
          absl::StrFormat("Step %d, validation: %s", now.step, Described(now, "validation")));
  };
  ASSIGN_OR_RETURN(const History history, Train(options, devices, cluster,
                                                {std::bind_front(&ProgressLine::Notice, &progress),
                                                 on_step, CatchInterrupts()}));
  if (!cluster.leads()) return absl::OkStatus();
  progress.Result(absl::StrFormat(
      "Step %d, training: %s\n%.0f positions a second, and %.1f%% of the time waiting for "
      "data\nThe network is %s, beside report.html",
      history.back().step, Described(history.back(), "training"),
      MeanOf(history, "run/positions_per_second"), MeanOf(history, "run/waiting_for_data"),
      (std::filesystem::path(options.folder) / "net.pb.gz").string()));
  if (const std::string worse = WhatGotWorse(history); !worse.empty()) {
    progress.Notice("Warning: the network ends worse than it began: " + worse +
                    ". Try more data, or a lower --learning-rate");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status RunTrain(const Invocation& invocation) {
  TrainingOptions options;
  BackendRequest request;
  Toggle tensor_cores = Toggle::kAuto;
  std::string data;
  bool benchmark = false;
  ReferenceOptions reference;
  OptionSet flags;
  flags.Add({"data", ""}, data,
            "Training files, .tar archives and folders of them, separated by colons (semicolons on "
            "Windows). They may also follow the flags.");
  DeclareTrainingFlags(flags, options, tensor_cores);
  RunFolder folder("train", {"--shape", "--weights"});
  folder.DeclareFlags(flags);
  DeclareBackendOptions(flags, request, BackendNames());
  flags.Add({"benchmark", ""}, benchmark,
            "Instead times training on generated networks, with every backend and precision.");
  DeclareReferenceFlags(flags, reference);
  if (const auto exit = invocation.Parse(flags, &options.data)) return *exit;
  std::ranges::move(SplitPathList(data), std::back_inserter(options.data));
  return RunOnRanks([&](Cluster& cluster) -> absl::Status {
    if (benchmark) return RunTrainingReference(reference, options, request, cluster);
    if (options.data.empty())
      return absl::InvalidArgumentError("name the training files with --data");
    ASSIGN_OR_RETURN(const TrainingDevices devices,
                     PrepareTraining(options, request, tensor_cores, cluster));
    RETURN_IF_ERROR(OpenTrainingFolder(flags, options, folder, cluster));
    return folder.Close(TrainAndReport(options, devices, cluster));
  });
}

}  // namespace salvo
