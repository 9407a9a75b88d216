// The flags and the output of the reference benchmark, which `benchmark` and `train` share.
#pragma once

#include "diagnostics/reference_benchmark.h"
#include "options/option_set.h"

namespace salvo {

void DeclareReferenceFlags(OptionSet& flags, ReferenceOptions& options);

absl::Status RunInferenceReference(const ReferenceOptions& options, const BackendRequest& request);
absl::Status RunTrainingReference(const ReferenceOptions& options, const TrainingOptions& training,
                                  const BackendRequest& request, Cluster& cluster);

}  // namespace salvo
