#include "diagnostics/reference_benchmark.h"

#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "backends/cpu/kernels/kernels.h"
#include "backends/registry.h"
#include "base/parallel.h"
#include "base/status_macros.h"
#include "base/stopwatch.h"
#include "neural/sample_batches.h"
#include "training/learning/training_checks.h"

namespace salvo {
namespace {

using Result = BenchmarkRecord::Result;

struct Task {
  const char* name;
  // Those of a backend's that are to be timed.
  std::vector<std::string> (*precisions)(const BackendModes&);
  // Fills in the rate, the batch and the device.
  std::function<absl::Status(const NetworkShape&, Result&)> measure;
};

absl::StatusOr<BenchmarkRecord> RunTask(const Task& task, const ReferenceOptions& options,
                                        const BackendRequest& request, int ranks,
                                        const Notifier& notify) {
  ASSIGN_OR_RETURN(std::vector<BackendOptions> groups, BackendOptions::Parse(request.options));
  ASSIGN_OR_RETURN(const int gpu, GpuApi::IndexIn(groups[0]));
  BenchmarkRecord record{"this machine",
                         {{"processor", ProcessorName()},
                          {"instructions", cpu::AvailableKernels()[0].instruction_set},
                          {"threads", absl::StrCat(request.cores())},
                          {"ranks", absl::StrCat(ranks)},
                          {"memory", absl::StrCat(AvailableMemoryBytes() >> 20, " MB")},
                          {"gpu", DescribeGpu(gpu).value_or("none")},
                          {"salvo", SALVO_VERSION}},
                         options.price_per_hour,
                         {}};
  // From the plainest backend to the best.
  std::vector<std::pair<std::string, std::string>> contenders;
  for (auto kind = BackendKinds().rbegin(); kind != BackendKinds().rend(); ++kind) {
    const BackendKind& backend = **kind;
    if (request.backend != "auto" && request.backend != backend.name) continue;
    if (!backend.Device(gpu).ok()) continue;
    for (const std::string& precision : task.precisions(backend.modes())) {
      contenders.emplace_back(backend.name, precision);
    }
  }
  if (contenders.empty()) {
    return absl::InvalidArgumentError("the backend " + request.backend + " cannot be timed here");
  }
  const std::vector<std::string> shapes = absl::StrSplit(options.shapes, ',');
  for (const std::string& shape : shapes) RETURN_IF_ERROR(ParseShape(shape).status());
  for (const std::string& shape : shapes) {
    for (const auto& [backend, precision] : contenders) {
      Result result{task.name, shape, backend, precision, 0, 0, ""};
      absl::Status status = task.measure(*ParseShape(shape), result);
      const bool out_of_reach =
          absl::IsFailedPrecondition(status) || absl::IsResourceExhausted(status);
      if (!status.ok() && !out_of_reach) return status;
      if (status.ok()) record.results.push_back(result);
      notify(absl::StrCat(shape, ", ", backend, " ", precision, ": ",
                          status.ok() ? absl::StrFormat("%.1f a second", result.rate)
                                      : std::string(status.message())));
    }
  }
  return record;
}

// With as many batches under way as a search keeps.
absl::Status MeasureInference(Backend& backend, double seconds, Result& result) {
  const BackendTraits& traits = backend.traits();
  ASSIGN_OR_RETURN(const double one, TimeBatch(backend, traits.best_batch, 2));
  const int rounds = static_cast<int>(seconds / one / traits.threads) + 2;
  const int callers = traits.threads * traits.batches_in_flight;
  const Stopwatch stopwatch;
  RETURN_IF_ERROR(InParallel(callers, [&](int /*caller*/) {
    return TimeBatch(backend, traits.best_batch, rounds).status();
  }));
  result.rate = 1.0 * traits.best_batch * rounds * callers / stopwatch.seconds();
  result.batch = traits.best_batch;
  result.device = traits.description;
  return absl::OkStatus();
}

// Each that the backend's modes have, once.
std::vector<std::string> TrainingPrecisions(const BackendModes& modes) {
  std::vector<std::string> names;
  for (const BackendModes::Mode& mode : modes.training) {
    const char* const name = kTrainingPrecisionNames[static_cast<int>(mode.settings.precision)];
    if (std::ranges::count(names, name) == 0) names.emplace_back(name);
  }
  return names;
}

}  // namespace

absl::StatusOr<BenchmarkRecord> BenchmarkInference(const ReferenceOptions& options,
                                                   const BackendRequest& request,
                                                   const Notifier& notify) {
  if (request.weights != kDiscoverNetwork) {
    return absl::InvalidArgumentError("the reference benchmark takes --shapes, not --weights");
  }
  const auto measure = [&](const NetworkShape& shape, Result& result) -> absl::Status {
    ASSIGN_OR_RETURN(const std::unique_ptr<Backend> backend,
                     MakeUncheckedBackend(*FindBackendKind(result.backend),
                                          request.options + ",precision=" + result.precision,
                                          GenerateNetwork(shape), request.cores()));
    return MeasureInference(*backend, options.seconds, result);
  };
  const auto precisions = [](const BackendModes& modes) { return modes.precisions; };
  return RunTask({"inference", precisions, measure}, options, request, /*ranks=*/1, notify);
}

absl::StatusOr<BenchmarkRecord> BenchmarkTraining(ReferenceOptions options,
                                                  const TrainingOptions& training,
                                                  BackendRequest request, Cluster& cluster,
                                                  const Notifier& notify, std::stop_token stop) {
  if (!training.shape.empty()) options.shapes = training.shape;
  ClaimShareOfMachine(cluster, request);
  ASSIGN_OR_RETURN(const BatchShape batch, BatchShape::Of(training.batch_size, training.norm_group,
                                                          cluster.rank(), cluster.size()));
  const auto measure = [&](const NetworkShape& shape, Result& result) -> absl::Status {
    if (cluster.Any(stop.stop_requested())) return absl::CancelledError("interrupted");
    const auto& names = kTrainingPrecisionNames;
    const auto precision =
        static_cast<TrainingPrecision>(std::ranges::find(names, result.precision) - names.begin());
    const BackendRequest one{"", result.backend, request.options, request.threads};
    ASSIGN_OR_RETURN(const TrainingDevices devices,
                     LoadTrainingDevices(one, precision, Toggle::kAuto, IgnoreNotice));
    ASSIGN_OR_RETURN(const TrainingSpeed speed, TimeTraining(shape, training.learner, batch,
                                                             devices, cluster, options.seconds));
    result.rate = speed.positions_per_second;
    result.batch = batch.positions();
    result.device = speed.description;
    return absl::OkStatus();
  };
  return RunTask({"training", TrainingPrecisions, measure}, options, request, cluster.size(),
                 notify);
}

}  // namespace salvo
