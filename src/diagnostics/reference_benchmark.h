// Timings that anyone can repeat with no download: generated networks, on every backend and in
// every precision that the machine can run.
#pragma once

#include "diagnostics/benchmark_record.h"
#include "neural/backend_loader.h"
#include "training/trainer.h"

namespace salvo {

struct ReferenceOptions {
  bool json = false;
  float price_per_hour = 0;
  std::string shapes = "6x64,10x128,20x256,t10x256";
  float seconds = 1;  // For each timing.
};

// Both tell of each result as it comes. A backend other than `auto` is the only one timed.
absl::StatusOr<BenchmarkRecord> BenchmarkInference(const ReferenceOptions& options,
                                                   const BackendRequest& request,
                                                   const Notifier& notify);
// With the batch and the optimiser of `training`, and its shape if it has one.
absl::StatusOr<BenchmarkRecord> BenchmarkTraining(ReferenceOptions options,
                                                  const TrainingOptions& training,
                                                  BackendRequest request, Cluster& cluster,
                                                  const Notifier& notify, std::stop_token stop);

}  // namespace salvo
