#include "training/trainer.h"

#include <cmath>
#include <numbers>
#include <numeric>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "base/hash.h"
#include "base/status_macros.h"
#include "base/stopwatch.h"
#include "lczero/network_writer.h"
#include "neural/models/generated_network.h"
#include "system/files.h"
#include "training/checkpoint.h"
#include "training/examples.h"
#include "training/report_page.h"
#include "training/tensorboard.h"

namespace salvo {
namespace {

bool AreFinite(const auto& numbers) {
  return std::isfinite(std::accumulate(numbers.begin(), numbers.end(), 0.0));
}

void Note(const std::string& prefix, const Scores& scores, Measurement& measurement) {
  constexpr std::array kNames{"policy_loss", "value_loss", "moves_left_loss", "policy_accuracy",
                              "value_accuracy"};
  for (size_t i = 0; i < scores.size(); ++i) {
    measurement.values[prefix + kNames[i]] =
        scores[i] * (i >= formula::Losses::kPolicyHit ? 100 : 1);
  }
}

// That of the first record that can be read.
int InputFormatOf(const std::vector<lczero::Chunk>& chunks) {
  lczero::TrainingRecord record;
  for (const lczero::Chunk& chunk : chunks) {
    if (!lczero::RecordReader(chunk.path, chunk.offset).Next(record)) continue;
    if (const auto number = static_cast<int>(record.input_format); InputFormat::FromNumber(number))
      return number;
  }
  return 1;
}

class Trainer {
 public:
  Trainer(const TrainingOptions& options, Cluster& cluster, const TrainingListener& listener)
      : options_(options), cluster_(cluster), listener_(listener) {}

  absl::StatusOr<History> Run(const TrainingDevices& devices) {
    ASSIGN_OR_RETURN(
        const BatchShape batch,
        BatchShape::Of(options_.batch_size, options_.norm_group, cluster_.rank(), cluster_.size()));
    ASSIGN_OR_RETURN(lczero::ChunkList data, lczero::ListChunks(options_.data));
    for (const std::string& fault : data.faults) Tell("Skipping the rest of " + fault);
    damaged_archives_ = static_cast<int>(data.faults.size());
    if (data.chunks.empty())
      return absl::NotFoundError("the data has no training files, whose names end in .gz");
    RETURN_IF_ERROR(Begin(data.chunks));
    ASSIGN_OR_RETURN(learner_,
                     Learner::Create(state_.network, options_.learner, batch, devices, cluster_));
    for (const auto& [array, tensors] : Arrays()) {
      if (state_.step > 0) learner_->Write(array, *tensors);
    }
    Tell(absl::StrFormat("Training %d parameters on %s", learner_->parameter_count(),
                         learner_->description()));
    source_.emplace(std::move(data.chunks), options_.input, learner_->traits().input, batch,
                    Mix(options_.seed) + state_.step, listener_.notify);
    validation_ = source_->ValidationSet(options_.validation_positions);
    if (cluster_.leads()) RETURN_IF_ERROR(MakeFolder(folder_ / "tensorboard"));
    // The network and the report may have been lost, or a kill may have come before them.
    if (cluster_.leads() && state_.step > 0) RETURN_IF_ERROR(Publish());
    if (state_.step >= options_.steps) {
      Tell(absl::StrCat("The run is complete at step ", state_.step,
                        "; a higher --steps goes on from there"));
      return state_.history;
    }
    ASSIGN_OR_RETURN(examples_, source_->Next());
    if (state_.step == 0) RETURN_IF_ERROR(MeasureStart());
    RETURN_IF_ERROR(Loop());
    if (skipped() > 0) Tell(absl::StrCat("Damaged files skipped: ", skipped()));
    return state_.history;
  }

 private:
  // Sums since the last entry of the history.
  struct Stretch {
    void Add(const Learner::Result& step) {
      ++steps;
      gradient_norms += step.gradient_norm;
      for (size_t i = 0; i < scores.size(); ++i) scores[i] += step.scores[i];
    }
    Stopwatch stopwatch;
    int64_t steps = 0;
    Scores scores{};
    double gradient_norms = 0;
    double seconds_waited = 0;
  };

  void Tell(const std::string& text) const {
    if (cluster_.leads()) listener_.notify(text);
  }
  int skipped() const { return damaged_archives_ + source_->skipped(); }
  bool scales_loss() const { return options_.precision == TrainingPrecision::kFp16; }

  std::array<std::pair<Learner::Array, lczero::Tensors*>, 4> Arrays() {
    return {{{Learner::kWeights, &state_.network.tensors},
             {Learner::kAverage, &state_.average},
             {Learner::kFirstMoment, &state_.first_moment},
             {Learner::kSecondMoment, &state_.second_moment}}};
  }

  absl::Status Begin(const std::vector<lczero::Chunk>& chunks) {
    const auto optimizer = static_cast<size_t>(options_.learner.optimizer);
    const std::string origin = absl::StrCat(
        options_.weights.empty() ? "--shape=" + options_.shape : "--weights",
        options_.squeeze_excitation ? "" : " --no-squeeze-excitation",
        optimizer > 0 ? absl::StrCat(" --optimizer=", kOptimizerNames[optimizer]) : "");
    std::error_code ignored;
    if (std::filesystem::exists(folder_ / "checkpoint", ignored)) {
      ASSIGN_OR_RETURN(state_, ReadCheckpoint(folder_ / "checkpoint"));
      if (state_.origin != origin) {
        return absl::InvalidArgumentError(absl::StrCat("the run in '", options_.folder,
                                                       "' began with ", state_.origin,
                                                       "; repeat that, or choose another --dir"));
      }
      Tell(absl::StrCat("Resuming after step ", state_.step));
    } else if (std::filesystem::exists(folder_ / "net.pb.gz", ignored)) {
      return absl::AlreadyExistsError(
          absl::StrCat("'", options_.folder,
                       "' holds a net.pb.gz but no checkpoint to resume from; choose "
                       "another --dir, and name that network with --weights to train it further"));
    } else {
      ASSIGN_OR_RETURN(state_.network, FirstNetwork(options_, InputFormatOf(chunks)));
    }
    state_.origin = origin;
    if (!scales_loss() || state_.step == 0) state_.loss_scale = scales_loss() ? 1 << 15 : 1;
    saved_measurements_ = state_.history.size();
    return absl::OkStatus();
  }

  // The first point of every curve, against which the run is judged.
  absl::Status MeasureStart() {
    if (validation_.empty())
      Tell("No game is held out for validation, so nothing will show whether the network improves");
    stretch_ = {};
    ASSIGN_OR_RETURN(const Learner::Result first_batch, learner_->FindGradients(examples_));
    stretch_.Add(first_batch);
    Measurement start = Measure();
    RETURN_IF_ERROR(Validate(start));
    if (cluster_.leads()) listener_.on_step(start);
    state_.history.push_back(std::move(start));
    return absl::OkStatus();
  }

  absl::Status Loop() {
    const int64_t between_entries = std::clamp<int64_t>(options_.steps / 200, 1, 1000);
    const int64_t between_saves = options_.checkpoint_steps > 0
                                      ? options_.checkpoint_steps
                                      : std::clamp<int64_t>(options_.steps / 10, 1, 1000);
    for (stretch_ = {};;) {
      RETURN_IF_ERROR(Step());
      const bool interrupted = cluster_.Any(listener_.stop.stop_requested());
      const bool saves =
          interrupted || state_.step == options_.steps || state_.step % between_saves == 0;
      Measurement measurement = Measure();
      if (saves) RETURN_IF_ERROR(Validate(measurement));
      if (cluster_.leads()) listener_.on_step(measurement);
      if (saves || state_.step % between_entries == 0) {
        state_.history.push_back(std::move(measurement));
        if (saves && cluster_.leads()) RETURN_IF_ERROR(Save());
        stretch_ = {};
      }
      if (state_.step == options_.steps) return absl::OkStatus();
      if (interrupted)
        return absl::CancelledError(
            absl::StrCat("interrupted after step ", state_.step, "; the same command resumes"));
      const Stopwatch wait;
      ASSIGN_OR_RETURN(examples_, source_->Next());
      stretch_.seconds_waited += wait.seconds();
    }
  }

  // In fp16, gradients that overflow are found again at half the scale.
  absl::Status Step() {
    constexpr int kStepsBeforeDoubling = 1000;
    ASSIGN_OR_RETURN(Learner::Result result, learner_->FindGradients(examples_, state_.loss_scale));
    while (!std::isfinite(result.gradient_norm) && AreFinite(result.scores) &&
           state_.loss_scale > 1) {
      state_.loss_scale /= 2;
      state_.steps_at_scale = 0;
      ASSIGN_OR_RETURN(result, learner_->FindGradients(examples_, state_.loss_scale));
    }
    ++state_.step;
    if (!std::isfinite(result.gradient_norm) || !AreFinite(result.scores)) return Diverged();
    learner_->Update(result, state_.loss_scale, state_.step, LearningRate(options_, state_.step));
    if (scales_loss() && ++state_.steps_at_scale % kStepsBeforeDoubling == 0)
      state_.loss_scale *= 2;
    stretch_.Add(result);
    return absl::OkStatus();
  }

  absl::Status Diverged() const {
    return absl::AbortedError(absl::StrCat(
        "the loss is not finite at step ", state_.step,
        ". Any earlier checkpoint is kept; try a lower --learning-rate, with --change-settings"));
  }

  Measurement Measure() const {
    const auto steps = static_cast<double>(stretch_.steps);
    const double seconds = stretch_.stopwatch.seconds();
    Measurement measurement{state_.step,
                            absl::ToDoubleSeconds(absl::Now() - absl::UnixEpoch()),
                            {{"run/learning_rate", LearningRate(options_, state_.step)},
                             {"run/gradient_norm", stretch_.gradient_norms / steps},
                             {"run/positions_per_second", steps * options_.batch_size / seconds},
                             {"run/waiting_for_data", 100 * stretch_.seconds_waited / seconds}}};
    if (scales_loss()) measurement.values["run/loss_scale"] = state_.loss_scale;
    Scores means = stretch_.scores;
    for (double& mean : means) mean /= steps;
    Note("training/", means, measurement);
    return measurement;
  }

  // Without a validation set, the weights are still tried before they replace good ones.
  absl::Status Validate(Measurement& measurement) {
    ASSIGN_OR_RETURN(const Scores scores,
                     learner_->Evaluate(validation_.empty() ? SampleExamples(8) : validation_));
    if (!validation_.empty()) Note("validation/", scores, measurement);
    return AreFinite(scores) ? absl::OkStatus() : Diverged();
  }

  absl::Status Save() {
    for (const auto& [array, tensors] : Arrays()) {
      RETURN_IF_ERROR(learner_->Read(array, *tensors));
      for (const auto& [name, values] : *tensors) {
        if (!AreFinite(values)) return Diverged();
      }
    }
    const size_t first = std::exchange(saved_measurements_, state_.history.size());
    RETURN_IF_ERROR(
        WriteFile(folder_ / absl::StrFormat("tensorboard/events.out.tfevents.%012d.salvo", first),
                  ToEventFile(std::span(state_.history).subspan(first))));
    RETURN_IF_ERROR(WriteCheckpoint(folder_ / "checkpoint", state_));
    return Publish();
  }

  // Writes the files that follow from the checkpoint.
  absl::Status Publish() const {
    lczero::NetworkFile network = state_.network;
    for (const auto& [name, values] : state_.average) network.tensors[name] = values;
    RETURN_IF_ERROR(AdaptToPlay(network));
    RETURN_IF_ERROR(
        WriteFile(folder_ / "net.pb.gz", lczero::Gzip(lczero::Serialize(network), /*level=*/1)));
    return WriteFile(folder_ / "report.html", TrainingPage(state_.history, Facts()));
  }

  html::Rows Facts() const {
    return {
        {"Network", absl::StrFormat("%s, %d parameters", options_.shape + options_.weights,
                                    learner_->parameter_count())},
        {"Device",
         absl::StrCat(learner_->description(),
                      cluster_.size() > 1 ? absl::StrCat(", ", cluster_.size(), " ranks") : "")},
        {"Steps", absl::StrFormat("%d of %d, %d positions each", state_.step, options_.steps,
                                  options_.batch_size)},
        {"Validation", absl::StrCat(validation_.size(), " positions, with the averaged weights")},
        {"Waiting for data",
         absl::StrFormat("%.1f%% of the time", MeanOf(state_.history, "run/waiting_for_data"))},
        {"Damaged files skipped", absl::StrCat(skipped())}};
  }

  const TrainingOptions& options_;
  Cluster& cluster_;
  const TrainingListener& listener_;
  const std::filesystem::path folder_ = options_.folder;
  Checkpoint state_;
  size_t saved_measurements_ = 0;
  int damaged_archives_ = 0;
  std::unique_ptr<Learner> learner_;
  std::optional<BatchSource> source_;
  std::vector<Example> validation_;
  std::vector<Example> examples_;
  Stretch stretch_;
};

}  // namespace

absl::StatusOr<lczero::NetworkFile> FirstNetwork(const TrainingOptions& options, int input_format) {
  if (!options.weights.empty()) {
    absl::StatusOr<lczero::NetworkFile> file = ReadNetwork(options.weights);
    const absl::Status status = file.ok() ? AdaptToTraining(*file) : file.status();
    return status.ok() ? file : NetworkError(options.weights, status);
  }
  ASSIGN_OR_RETURN(NetworkShape shape, ParseShape(options.shape));
  if (!options.squeeze_excitation) shape.se_hidden = 0;
  shape.input_format = input_format;
  shape.seed = options.seed;
  return NewNetwork(shape);
}

float PeakLearningRate(const TrainingOptions& options) {
  // A trained network sits in a narrow minimum. At a new network's rate, a hundred steps cost
  // Maia 1900 over 400 Elo.
  constexpr float kFineTuningShare = 0.01f;
  if (options.learning_rate > 0) return options.learning_rate;
  const float from_nothing = options.learner.optimizer == Optimizer::kSgd ? 0.05f : 0.003f;
  return options.weights.empty() ? from_nothing : kFineTuningShare * from_nothing;
}

float LearningRate(const TrainingOptions& options, int64_t step) {
  // A short run has too little data to move a trained network anywhere better, so fine-tuning
  // always warms up in full. Without that, a hundred steps still cost Maia 1900 some 70 Elo.
  constexpr int64_t kFullWarmup = 1000;
  const int64_t usual_warmup =
      options.weights.empty() ? std::min(options.steps / 20, kFullWarmup) : kFullWarmup;
  const int64_t warmup = options.warmup_steps >= 0 ? options.warmup_steps : usual_warmup;
  const double done =
      static_cast<double>(step - warmup - 1) / static_cast<double>(options.steps - warmup);
  double share = 1;
  if (step <= warmup) {
    share = static_cast<double>(step) / static_cast<double>(std::max<int64_t>(warmup, 1));
  } else if (options.schedule != Schedule::kConstant) {
    share = options.schedule == Schedule::kLinear ? 1 - done
                                                  : (1 + std::cos(std::numbers::pi * done)) / 2;
  }
  return static_cast<float>(share) * PeakLearningRate(options);
}

absl::StatusOr<History> Train(const TrainingOptions& options, const TrainingDevices& devices,
                              Cluster& cluster, const TrainingListener& listener) {
  return Trainer(options, cluster, listener).Run(devices);
}

}  // namespace salvo
