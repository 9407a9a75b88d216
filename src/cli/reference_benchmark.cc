#include "cli/reference_benchmark.h"

#include <iostream>

#include "cli/subcommands.h"
#include "system/terminal.h"

namespace salvo {
namespace {

absl::Status PrintRecord(const absl::StatusOr<BenchmarkRecord>& record, bool json) {
  if (record.ok()) std::cout << (json ? ToJson(*record) : SideBySide({&*record, 1}));
  return record.status();
}

}  // namespace

void DeclareReferenceFlags(OptionSet& flags, ReferenceOptions& options) {
  flags.Add({"json", ""}, options.json,
            "Prints the reference benchmark as JSON, for salvo compare.");
  flags.Add({"price-per-hour", ""}, options.price_per_hour, 0, 1e9,
            "Adds the time and cost of a million games, or of a training run, to the reference "
            "benchmark.");
  flags.Add({"shapes", ""}, options.shapes, "The networks of the reference benchmark.");
  flags.Add({"seconds", ""}, options.seconds, 0, 3600, "How long it times each.");
}

absl::Status RunInferenceReference(const ReferenceOptions& options, const BackendRequest& request) {
  return PrintRecord(BenchmarkInference(options, request, PrintNotice), options.json);
}

absl::Status RunTrainingReference(const ReferenceOptions& options, const TrainingOptions& training,
                                  const BackendRequest& request, Cluster& cluster) {
  const absl::StatusOr<BenchmarkRecord> record =
      BenchmarkTraining(options, training, request, cluster,
                        cluster.leads() ? PrintNotice : IgnoreNotice, CatchInterrupts());
  return cluster.leads() ? PrintRecord(record, options.json) : record.status();
}

}  // namespace salvo
