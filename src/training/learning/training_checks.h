// Measures a training device's accuracy and speed, for the self-test and the benchmarks.
#pragma once

#include "neural/models/generated_network.h"
#include "training/learning/learner.h"

namespace salvo {

// Of the mean loss over some sample examples, by tensor.
absl::StatusOr<graph::Parameters> SampleGradients(const Network& network,
                                                  const TrainingDevices& devices, int positions,
                                                  int group, const LearnerOptions& options = {});

// The largest distance between two tensors, relative to the length of the expected one or, if that
// is tiny, of all of them.
double GradientError(const graph::Parameters& actual, const graph::Parameters& expected);

struct TrainingSpeed {
  double positions_per_second;  // Of all ranks together.
  std::string description;
};

// Times whole steps on sample examples, for about that long.
absl::StatusOr<TrainingSpeed> TimeTraining(const NetworkShape& shape, const LearnerOptions& options,
                                           BatchShape batch, const TrainingDevices& devices,
                                           Cluster& cluster, double seconds);

}  // namespace salvo
