#include "cli/training_flags.h"

#include "backends/registry.h"
#include "cli/ranks.h"
#include "cli/subcommands.h"

namespace salvo {

void DeclareTrainingFlags(OptionSet& flags, TrainingOptions& options, Toggle& tensor_cores) {
  LearnerOptions& learner = options.learner;
  flags.Add({"dir", ""}, options.folder, "The run's folder. If it holds a run, that resumes.")
      .FreeOnResume();
  flags.Add(
      {"shape", ""}, options.shape,
      "Starts from a new network: 6x64 is a tower of 6 blocks and 64 channels, a6x64 one with "
      "an attention policy and lean heads, and t10x256 a transformer.");
  flags.Add({"squeeze-excitation", ""}, options.squeeze_excitation, "Whether a new tower has it.");
  flags
      .Add({"steps", ""}, options.steps, 1, 1'000'000'000,
           "Training steps: of the whole run for train, and of a generation for loop.")
      .FreeOnResume();
  flags.Add({"batch-size", ""}, options.batch_size, 1, 1 << 20,
            "Positions a step, over all ranks.");
  flags.Add({"norm-group", ""}, options.norm_group, 1, 1024,
            "Batch normalisation takes its statistics from groups of this many positions, or of "
            "the next lower number that divides the batch.");
  flags.Add({"seed", ""}, options.seed, 0, INT64_MAX,
            "Decides the first weights and the order of the data.");
  flags.AddEnum({"optimizer", ""}, learner.optimizer,
                {kOptimizerNames.begin(), kOptimizerNames.end()},
                "sgd has Nesterov's momentum. muon is adamw with orthogonalised steps for the "
                "weight matrices.");
  flags.Add({"learning-rate", ""}, options.learning_rate, 0, 1e30f,
            "At its peak. 0 is 0.003, or 0.05 for sgd, and a hundredth of that with --weights.");
  flags.AddEnum({"schedule", ""}, options.schedule, {"cosine", "linear", "constant"},
                "How the rate falls to 0 after the warm-up.");
  flags.Add({"warmup-steps", ""}, options.warmup_steps, -1, INT32_MAX,
            "Steps over which the rate rises. -1 is a twentieth, up to 1,000, and always 1,000 "
            "with --weights.");
  flags.Add({"momentum", ""}, learner.momentum, 0, 0.999f,
            "For sgd and muon, and adamw's first moment.");
  flags.Add({"weight-decay", ""}, learner.weight_decay, -1, 10,
            "Each step shrinks the weights by this times the rate. -1 is 0.03, or 0.001 for sgd.");
  flags.Add({"max-gradient-norm", ""}, learner.max_gradient_norm, 0, 1e9,
            "Longer gradients are shortened to this. 0 is no limit.");
  flags.Add({"averaging", ""}, learner.averaging, 0, 1,
            "The saved network is a moving average of the weights, with this decay. 0 saves the "
            "last ones.");
  flags.Add({"policy-weight", ""}, learner.losses.policy, 0, 1000,
            "The policy's share of the loss.");
  flags.Add({"value-weight", ""}, learner.losses.value, 0, 1000, "The value's.");
  flags.Add({"moves-left-weight", ""}, learner.losses.moves_left, 0, 1000,
            "That of the moves left.");
  flags.Add({"q-ratio", ""}, options.input.q_ratio, 0, 1,
            "The value target is the result at 0, and the search's estimate at 1.");
  flags.Add({"mirror", ""}, options.input.mirror,
            "Swaps the wings of half the positions in which nobody may castle.");
  flags
      .Add({"shuffle-size", ""}, options.input.shuffle_size, 1, 1 << 30,
           "Positions that are shuffled in memory, at 2 kB each.")
      .FreeOnResume();
  flags.Add({"validation-share", ""}, options.input.validation_share, 0, 0.9f,
            "The share of the games that is never trained on.");
  flags.Add({"validation-positions", ""}, options.validation_positions, 0, 1 << 20,
            "How many of their positions are measured at each checkpoint.");
  flags
      .Add({"readers", ""}, options.input.readers, 0, 256,
           "Threads that read the data. 0 is half the cores, up to 8.")
      .FreeOnResume();
  flags
      .Add({"checkpoint-steps", ""}, options.checkpoint_steps, 0, INT32_MAX,
           "Steps between checkpoints. 0 is a tenth of the run, up to 1,000.")
      .FreeOnResume();
  flags.AddEnum({"precision", ""}, options.precision,
                {kTrainingPrecisionNames.begin(), kTrainingPrecisionNames.end()},
                "Of the operands of products in training. The weights stay in fp32, and fp16 "
                "scales the loss.");
  flags
      .AddEnum({"tensor-cores", ""}, tensor_cores, {"auto", "on", "off"},
               "auto uses them in 16 bits. In fp32, on means TF32.")
      .FreeOnResume();
  flags
      .Add({"memory-limit", ""}, learner.memory_limit_mb, 0, INT32_MAX,
           "Megabytes for training on the device, kept by smaller micro-batches and then by "
           "recomputing. 0 is what it has.")
      .FreeOnResume();
  flags.Add({"narrow-sums", ""}, learner.narrow_sums, "Ranks exchange gradients in bf16.")
      .FreeOnResume();
}

absl::Status OpenTrainingFolder(const OptionSet& flags, const TrainingOptions& options,
                                RunFolder& folder, Cluster& cluster) {
  if (cluster.leads()) {
    std::vector<std::string> inputs = options.data;
    inputs.push_back(options.weights);
    for (const char* name : {"net.pb.gz", "checkpoint", "report.html", "training/net.pb.gz"})
      RETURN_IF_ERROR(
          CheckOutputs({(std::filesystem::path(options.folder) / name).string()}, inputs));
    Settings settings = SettingsOf(flags);
    // A run may move to another device.
    settings.erase("--backend");
    settings.erase("--backend-opts");
    RETURN_IF_ERROR(folder.Open(options.folder));
    if (!options.weights.empty()) {
      // A run that has begun no longer needs that file, and one that has not will name it.
      const Setting* const recorded = folder.Recorded("--weights");
      const Setting if_gone =
          recorded && recorded->value == options.weights ? *recorded : Setting{options.weights};
      settings["--weights"] = NetworkSetting(options.weights).value_or(if_gone);
    }
    if (!options.data.empty()) {
      ASSIGN_OR_RETURN(const lczero::ChunkList data, lczero::ListChunks(options.data));
      settings["--data"] = DataSetting(options.data, data, folder.Recorded("--data"));
    }
    RETURN_IF_ERROR(folder.Agree(settings, PrintNotice));
  }
  cluster.Any(false);  // The others wait for it.
  return absl::OkStatus();
}

absl::StatusOr<TrainingDevices> PrepareTraining(TrainingOptions& options, BackendRequest& request,
                                                Toggle tensor_cores, Cluster& cluster) {
  if (request.weights != kDiscoverNetwork) options.weights = request.weights;
  if (options.weights.empty() == options.shape.empty())
    return absl::InvalidArgumentError("start from either a --shape, such as 6x64, or --weights");
  if (options.folder.empty())
    return absl::InvalidArgumentError("name a folder for the run with --dir");
  ClaimShareOfMachine(cluster, request);
  return LoadTrainingDevices(
      request, options.precision, tensor_cores,
      cluster.leads() ? Notifier(PrintNotice) : [](const std::string& /*text*/) {});
}

}  // namespace salvo
