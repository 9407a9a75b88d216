#include "training/learning/training_checks.h"

#include <cmath>

#include "base/status_macros.h"
#include "base/stopwatch.h"
#include "training/examples.h"

namespace salvo {

absl::StatusOr<graph::Parameters> SampleGradients(const Network& network,
                                                  const TrainingDevices& devices, int positions,
                                                  int group, const LearnerOptions& options) {
  Cluster alone;
  ASSIGN_OR_RETURN(const BatchShape batch, BatchShape::Of(positions, group));
  ASSIGN_OR_RETURN(const std::unique_ptr<Learner> learner,
                   Learner::Create(network, options, batch, devices, alone));
  RETURN_IF_ERROR(
      learner->FindGradients(SampleExamples(positions, learner->traits().input)).status());
  graph::Parameters gradients;
  RETURN_IF_ERROR(learner->Read(Learner::kGradients, gradients));
  return gradients;
}

double GradientError(const graph::Parameters& actual, const graph::Parameters& expected) {
  std::vector<std::pair<double, double>> squares;  // Of each tensor's error and length.
  double total = 0;
  for (const auto& [name, values] : expected) {
    auto& [error, length] = squares.emplace_back();
    for (size_t i = 0; i < values.size(); ++i) {
      error += std::pow(actual.at(name)[i] - values[i], 2);
      length += std::pow(values[i], 2);
    }
    if (!name.ends_with("/means") && !name.ends_with("/variances")) total += length;
  }
  // A tensor with less than this share of the squared length is mostly rounding.
  constexpr double kNegligible = 1e-3;
  double largest = 0;
  for (const auto& [error, length] : squares) {
    if (!std::isfinite(error)) return INFINITY;
    largest = std::max(largest, std::sqrt(error / std::max(length, kNegligible * total)));
  }
  return largest;
}

absl::StatusOr<TrainingSpeed> TimeTraining(const NetworkShape& shape, const LearnerOptions& options,
                                           BatchShape batch, const TrainingDevices& devices,
                                           Cluster& cluster, double seconds) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Learner> learner,
                   Learner::Create(NewNetwork(shape), options, batch, devices, cluster));
  const std::vector<Example> examples = SampleExamples(batch.own_positions());
  Stopwatch stopwatch;
  // The first step warms up.
  for (int timed = 0;; ++timed) {
    ASSIGN_OR_RETURN(const Learner::Result result, learner->FindGradients(examples));
    learner->Update(result, 1, timed + 1, 1e-4f);
    if (timed == 0) stopwatch = {};
    const double elapsed = stopwatch.seconds();
    if (timed > 0 && cluster.Any(elapsed >= seconds))
      return TrainingSpeed{timed / elapsed * batch.positions(), learner->description()};
  }
}

}  // namespace salvo
