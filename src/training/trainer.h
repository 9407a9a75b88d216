// A training run: its schedule, validation, checkpoints and files.
#pragma once

#include <functional>

#include "system/files.h"
#include "training/batch_source.h"
#include "training/learning/learner.h"
#include "training/measurement.h"

namespace salvo {

enum class Schedule { kCosine, kLinear, kConstant };

struct TrainingOptions {
  std::vector<std::string> data;
  std::string folder;
  // A new run starts from one of these two.
  std::string shape;
  std::string weights;
  bool squeeze_excitation = true;

  int64_t steps = 10'000;
  int batch_size = 256;
  int norm_group = 32;
  int64_t seed = 1;
  float learning_rate = 0;  // 0 for what PeakLearningRate chooses.
  Schedule schedule = Schedule::kCosine;
  int warmup_steps = -1;  // -1 for what LearningRate chooses.
  TrainingPrecision precision = TrainingPrecision::kFp32;
  int checkpoint_steps = 0;  // 0 for a tenth of the steps, up to 1,000.
  int validation_positions = 4096;
  InputOptions input;
  LearnerOptions learner;
};

struct TrainingListener {
  Notifier notify;
  // After every step, with the means since the last entry of the history.
  std::function<void(const Measurement&)> on_step;
  std::stop_token stop = {};
};

// The options' weights, or a new network of their shape with that input. It is adapted to training.
absl::StatusOr<lczero::NetworkFile> FirstNetwork(const TrainingOptions& options, int input_format);

// The options' own, or else what suits their optimiser and their start.
float PeakLearningRate(const TrainingOptions& options);

float LearningRate(const TrainingOptions& options, int64_t step);

// Starts a run in the folder or resumes it, and returns its history. The leader writes net.pb.gz,
// checkpoint, report.html and TensorBoard's files. An interrupt saves them and gives Cancelled.
absl::StatusOr<History> Train(const TrainingOptions& options, const TrainingDevices& devices,
                              Cluster& cluster, const TrainingListener& listener);

}  // namespace salvo
