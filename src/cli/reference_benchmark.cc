#include "cli/reference_benchmark.h"

#include <iostream>

#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "backends/backend_options.h"
#include "backends/cpu/kernels.h"
#include "backends/registry.h"
#include "base/parallel.h"
#include "base/status_macros.h"
#include "base/stopwatch.h"
#include "cli/benchmark_record.h"
#include "cli/ranks.h"
#include "cli/subcommands.h"
#include "neural/batch_timing.h"
#include "system/machine.h"
#include "system/terminal.h"
#include "training/learning/training_checks.h"

namespace salvo {
namespace {

using Result = BenchmarkRecord::Result;

struct Contender {
  std::string backend;
  std::string precision;
};

class Reference {
 public:
  Reference(const ReferenceOptions& options, const BackendRequest& request, const Cluster& cluster)
      : options_(options), request_(request), cluster_(cluster) {}

  // `measure` fills in the rate, the batch and the device.
  absl::Status Run(const char* task, std::vector<Contender> on_cpu,
                   const std::vector<Contender>& on_gpu,
                   absl::FunctionRef<absl::Status(const NetworkShape&, Result&)> measure) {
    ASSIGN_OR_RETURN(std::vector<BackendOptions> groups, BackendOptions::Parse(request_.options));
    ASSIGN_OR_RETURN(const int index, groups[0].Integer("gpu", 0, 0, 1023));
    const absl::StatusOr<cuda::DeviceInfo> gpu = cuda::DescribeDevice(index);
    BenchmarkRecord record{"this machine",
                           {{"processor", ProcessorName()},
                            {"instructions", cpu::AvailableKernels()[0].instruction_set},
                            {"threads", absl::StrCat(request_.cores())},
                            {"ranks", absl::StrCat(cluster_.size())},
                            {"memory", absl::StrCat(AvailableMemoryBytes() >> 20, " MB")},
                            {"gpu", gpu.ok() ? gpu->name : "none"},
                            {"salvo", SALVO_VERSION}},
                           options_.price_per_hour,
                           {}};
    std::vector<Contender>& contenders = on_cpu;
    if (gpu.ok()) contenders.insert(contenders.end(), on_gpu.begin(), on_gpu.end());
    std::erase_if(contenders, [&](const Contender& each) {
      return request_.backend != "auto" && request_.backend != each.backend;
    });
    if (contenders.empty())
      return absl::InvalidArgumentError("the backend " + request_.backend +
                                        " cannot be timed here");
    const std::vector<std::string> names = absl::StrSplit(options_.shapes, ',');
    for (const std::string& name : names) RETURN_IF_ERROR(ParseShape(name).status());
    for (const std::string& name : names) {
      for (const auto& [backend, precision] : contenders) {
        Result result{task, name, backend, precision, 0, 0, ""};
        absl::Status status = measure(*ParseShape(name), result);
        if (!status.ok() && !absl::IsFailedPrecondition(status) &&
            !absl::IsResourceExhausted(status))
          return status;
        if (status.ok()) record.results.push_back(result);
        if (!cluster_.leads()) continue;
        PrintNotice(absl::StrCat(name, ", ", backend, " ", precision, ": ",
                                 status.ok() ? absl::StrFormat("%.1f a second", result.rate)
                                             : std::string(status.message())));
      }
    }
    if (cluster_.leads()) std::cout << (options_.json ? ToJson(record) : SideBySide({&record, 1}));
    return absl::OkStatus();
  }

 private:
  const ReferenceOptions& options_;
  const BackendRequest& request_;
  const Cluster& cluster_;
};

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
  if (request.weights != kDiscoverNetwork)
    return absl::InvalidArgumentError("the reference benchmark takes --shapes, not --weights");
  std::vector<Contender> on_cpu;
  const cpu::Kernels kernels = cpu::AvailableKernels()[0];
  for (size_t i = 0; i < kernels.arithmetics.size(); ++i) {
    if (kernels.arithmetics[i]->native) on_cpu.push_back({"cpu", cpu::kPrecisionNames[i]});
  }
  const Cluster alone;
  Reference reference(options, request, alone);
  return reference.Run(
      "inference", on_cpu, {{"cudnn", "fp32"}, {"cudnn-fp16", "fp16"}, {"tensor-core", "fp16"}},
      [&](const NetworkShape& shape, Result& result) -> absl::Status {
        ASSIGN_OR_RETURN(
            const std::unique_ptr<Backend> backend,
            MakeUncheckedBackend(result.backend, request.options + ",precision=" + result.precision,
                                 GenerateNetwork(shape), request.cores()));
        return MeasureInference(*backend, options.seconds, result);
      });
}

absl::Status RunTrainingReference(ReferenceOptions options, const TrainingOptions& training,
                                  BackendRequest request, Cluster& cluster) {
  if (!training.shape.empty()) options.shapes = training.shape;
  ClaimShareOfMachine(cluster, request);
  ASSIGN_OR_RETURN(const BatchShape batch, BatchShape::Of(training.batch_size, training.norm_group,
                                                          cluster.rank(), cluster.size()));
  // The processor only imitates 16 bits, so it would be no faster in them.
  return Reference(options, request, cluster)
      .Run("training", {{"cpu", "fp32"}}, {{"cudnn", "fp32"}, {"cudnn", "fp16"}, {"cudnn", "bf16"}},
           [&](const NetworkShape& shape, Result& result) -> absl::Status {
             if (cluster.Any(CatchInterrupts().stop_requested()))
               return absl::CancelledError("interrupted");
             const auto precision = static_cast<TrainingPrecision>(
                 std::ranges::find(kTrainingPrecisionNames, result.precision) -
                 kTrainingPrecisionNames.begin());
             ASSIGN_OR_RETURN(
                 const TrainingDevices devices,
                 LoadTrainingDevices({"", result.backend, request.options, request.threads},
                                     precision, Toggle::kAuto, [](const std::string& /*text*/) {}));
             ASSIGN_OR_RETURN(
                 const TrainingSpeed speed,
                 TimeTraining(shape, training.learner, batch, devices, cluster, options.seconds));
             result.rate = speed.positions_per_second;
             result.batch = batch.positions();
             result.device = speed.description;
             return absl::OkStatus();
           });
}

}  // namespace salvo
