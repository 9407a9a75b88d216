#pragma once

#include "options/option_set.h"
#include "training/trainer.h"

// Timings that anyone can repeat with no download: generated networks, on every backend and in
// every precision that the machine can run.
namespace salvo {

struct ReferenceOptions {
  bool json = false;
  float price_per_hour = 0;
  std::string shapes = "6x64,10x128,20x256,t10x256";
  float seconds = 1;
};

void DeclareReferenceFlags(OptionSet& flags, ReferenceOptions& options);

absl::Status RunInferenceReference(const ReferenceOptions& options, const BackendRequest& request);
// With the batch and the optimiser of `training`, and its shape if it has one.
absl::Status RunTrainingReference(ReferenceOptions options, const TrainingOptions& training,
                                  BackendRequest request, Cluster& cluster);

}  // namespace salvo
