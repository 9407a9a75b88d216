#include "diagnostics/self_test.h"

#include <set>

#include "absl/strings/str_format.h"
#include "backends/comparison.h"
#include "backends/reference/reference_backend.h"
#include "backends/registry.h"
#include "base/status_macros.h"
#include "base/stopwatch.h"
#include "neural/sample_batches.h"
#include "training/learning/training_checks.h"

namespace salvo {
namespace {

using Mode = BackendModes::Mode;

constexpr int kTimedRounds = 5;

// Between them they have every kernel, partial tiles, and more channels than any tile or slab.
constexpr NetworkShape kCheckedShapes[] = {
    {.channels = 20, .se_hidden = 0, .classical_policy = true, .wdl = false, .moves_left = false},
    {.blocks = 2, .channels = 40, .se_hidden = 5, .mish = true, .input_format = 5},
    {.blocks = 0,
     .channels = 36,
     .encoders = 1,
     .heads = 3,
     .head_size = 20,
     .ffn_channels = 40,
     .smolgen = 12,
     .dense_position = 4},
    {.channels = 272, .se_hidden = 32}};

// Two groups for batch normalisation, of a size that fills no tile.
absl::StatusOr<graph::Parameters> GradientsOn(const TrainingDevices& devices,
                                              const Network& network) {
  return SampleGradients(network, devices, /*positions=*/6, /*group=*/3);
}

absl::StatusOr<int> GpuToTest(const SelfTestOptions& options) {
  ASSIGN_OR_RETURN(std::vector<BackendOptions> extra,
                   BackendOptions::Parse(options.backend_options));
  if (extra.size() > 1) return absl::InvalidArgumentError("selftest takes one GPU at a time");
  return GpuApi::IndexIn(extra[0]);
}

std::string TableLine(const char* backend, const std::string& label, const char* verdict,
                      const std::string& details) {
  return absl::StrFormat("%-12s %-36s %-7s %s", backend, label, verdict, details);
}

// The kernels that take over half a percent of the time, from the slowest down.
std::string KernelTable(const Trace& trace, int size) {
  std::vector<std::pair<std::string, Trace::Kernel>> kernels(trace.kernels.begin(),
                                                             trace.kernels.end());
  std::ranges::sort(kernels, std::greater(),
                    [](const auto& kernel) { return kernel.second.seconds; });
  double total = 0;
  for (const auto& [name, kernel] : kernels) total += kernel.seconds;
  std::string text;
  if (!kernels.empty())
    text = absl::StrFormat("\n  %9.3f ms for a batch of %d, one kernel at a time:", 1000 * total,
                           size);
  for (const auto& [name, kernel] : kernels) {
    if (kernel.seconds < total / 200) break;
    absl::StrAppendFormat(&text, "\n  %9.3f ms %4d x %s", 1000 * kernel.seconds, kernel.launches,
                          name);
  }
  return text;
}

class SelfTest {
 public:
  SelfTest(const SelfTestOptions& options, const Notifier& print)
      : options_(options), print_(print) {}

  absl::Status Run() {
    ASSIGN_OR_RETURN(gpu_, GpuToTest(options_));
    ASSIGN_OR_RETURN(const std::vector<SelfTestRow> rows, SelfTestRows(options_));
    if (options_.row >= std::ssize(rows))
      return absl::InvalidArgumentError(absl::StrCat("the last row is ", rows.size() - 1));
    if (options_.profiles &&
        (options_.row < 0 || rows[options_.row].task != SelfTestRow::kInference ||
         options_.shape == "none"))
      return absl::InvalidArgumentError("--profile needs a shape, and a row that evaluates");
    if (options_.shape != "none") {
      ASSIGN_OR_RETURN(timed_shape_, ParseShape(options_.shape));
      timed_ = GenerateNetwork(timed_shape_);
    }
    const size_t count = std::size(kCheckedShapes) - (options_.quick ? 1 : 0);
    for (const NetworkShape& shape : std::span(kCheckedShapes, count))
      cases_.push_back({GenerateNetwork(shape)});

    if (options_.row >= 0) {
      Report(rows[options_.row]);
      print_("");
    } else {
      if (const auto name = DescribeGpu(gpu_); name.ok())
        print_(absl::StrCat("GPU ", gpu_, ": ", *name));
      print_(TableLine("backend", "options", "result",
                       timed_ ? "largest error; evaluations a second (batch) for " + options_.shape
                              : "largest error"));
      for (const SelfTestRow& row : rows) Report(row);
    }
    return failures_ == 0 ? absl::OkStatus()
                          : absl::InternalError(absl::StrCat(failures_, " checks failed"));
  }

 private:
  // A network, and what `reference` makes of it, once that is needed.
  struct Case {
    Network network;
    std::optional<Comparison> answers = {};
    std::optional<graph::Parameters> gradients = {};
  };

  absl::StatusOr<std::string> Try(const SelfTestRow& row) {
    const auto& [kind, task, mode] = row;
    if (task == SelfTestRow::kTraining) return TryTraining(*kind, mode);
    if (task == SelfTestRow::kInference)
      return options_.profiles ? Profile(*kind, mode) : TryInference(*kind, mode);
    return kind->gpu_api->check_primitives(gpu_);
  }

  // Speeds by batch size, and the time by kernel at the largest.
  absl::StatusOr<std::string> Profile(const BackendKind& kind, const Mode& mode) const {
    constexpr int kLargestBatch = 256;
    const Stopwatch start;
    ASSIGN_OR_RETURN(
        const std::unique_ptr<Backend> backend,
        MakeUncheckedBackend(kind, absl::StrCat("max_batch=", kLargestBatch, ",", OptionsOf(mode)),
                             *timed_, AvailableCores()));
    const BackendTraits& traits = backend->traits();
    const std::string started =
        absl::StrFormat("\n  %s, started in %.1f s", traits.description, start.seconds());
    const int largest = traits.batch_sizes.empty() ? traits.best_batch : traits.batch_sizes.back();
    std::string text;
    for (const int size : {1, 4, 16, 32, 64, 96, 128, 192, kLargestBatch}) {
      if (size > largest) break;
      ASSIGN_OR_RETURN(const double seconds, TimeBatch(*backend, size, kTimedRounds));
      absl::StrAppendFormat(&text, "%.0f (%d)  ", size / seconds, size);
    }
    Trace trace{.by_kernel = true};
    ASSIGN_OR_RETURN(const std::unique_ptr<Batch> batch, backend->NewBatch(largest));
    std::ranges::copy(SampleQueries(traits.network.input, largest), batch->queries().begin());
    RETURN_IF_ERROR(batch->TraceInto(trace));
    batch->Submit(largest, {});
    RETURN_IF_ERROR(batch->Await());
    return text + started + KernelTable(trace, largest);
  }

  std::string OptionsOf(const Mode& mode) const {
    return options_.backend_options + "," + mode.options;
  }

  absl::StatusOr<std::string> TryInference(const BackendKind& kind, const Mode& mode) {
    constexpr int kOverAnyPass = 25;  // Of `cpu`, which has no fixed batch sizes.
    const auto make = [&](const Network& network) {
      return MakeUncheckedBackend(kind, OptionsOf(mode), network, AvailableCores());
    };
    double error = 0;
    for (Case& checked : cases_) {
      ASSIGN_OR_RETURN(const std::unique_ptr<Backend> backend, make(checked.network));
      if (!checked.answers) {
        ASSIGN_OR_RETURN(checked.answers, Comparison::With(*MakeReferenceBackend(checked.network)));
      }
      std::vector<int> sizes = backend->traits().batch_sizes;
      // One more than the largest is both split and padded.
      sizes.insert(sizes.end(), {1, sizes.empty() ? kOverAnyPass : sizes.back() + 1});
      ASSIGN_OR_RETURN(const double largest, checked.answers->LargestError(*backend, sizes));
      error = std::max(error, largest);
    }
    ASSIGN_OR_RETURN(std::string text, Judged(mode, error));
    if (!timed_ || !mode.timed) return text;
    ASSIGN_OR_RETURN(const std::unique_ptr<Backend> backend, make(*timed_));
    for (const int size : std::set{1, 64, backend->traits().best_batch}) {
      ASSIGN_OR_RETURN(const double seconds, TimeBatch(*backend, size, kTimedRounds));
      absl::StrAppendFormat(&text, "  %.0f (%d)", size / seconds, size);
    }
    return text;
  }

  absl::StatusOr<TrainingDevices> DevicesFor(const BackendKind& kind, const Mode& mode) const {
    return LoadTrainingDevices({"", kind.name, OptionsOf(mode)}, mode.settings.precision,
                               mode.settings.tensor_cores, IgnoreNotice);
  }

  absl::StatusOr<std::string> TryTraining(const BackendKind& kind, const Mode& mode) {
    constexpr int kUsualGroup = 32;
    constexpr double kTimedSeconds = 0.2;
    ASSIGN_OR_RETURN(const TrainingDevices devices, DevicesFor(kind, mode));
    double error = 0;
    for (Case& checked : cases_) {
      if (!checked.gradients) {
        ASSIGN_OR_RETURN(const TrainingDevices reference, DevicesFor(kReferenceBackend, {}));
        ASSIGN_OR_RETURN(checked.gradients, GradientsOn(reference, checked.network));
      }
      ASSIGN_OR_RETURN(const graph::Parameters gradients, GradientsOn(devices, checked.network));
      error = std::max(error, GradientError(gradients, *checked.gradients));
    }
    ASSIGN_OR_RETURN(std::string text, Judged(mode, error));
    if (!timed_ || !mode.timed) return text;
    const int positions = devices[0]->best_batch() * static_cast<int>(devices.size());
    const BatchShape batch = *BatchShape::Of(positions, kUsualGroup);
    Cluster alone;
    ASSIGN_OR_RETURN(const TrainingSpeed speed,
                     TimeTraining(timed_shape_, {}, batch, devices, alone, kTimedSeconds));
    return absl::StrFormat("%s  %.0f (%d)", text, speed.positions_per_second, positions);
  }

  static absl::StatusOr<std::string> Judged(const Mode& mode, double error) {
    if (error <= mode.tolerance) return absl::StrFormat("%.1e", error);
    return absl::InternalError(
        absl::StrFormat("%.1e, over the limit of %g", error, mode.tolerance));
  }

  void Report(const SelfTestRow& row) {
    const absl::StatusOr<std::string> result = Try(row);
    if (result.ok()) return print_(row.Line("ok", *result));
    const absl::Status& status = result.status();
    const bool absent = absl::IsFailedPrecondition(status) || absl::IsUnimplemented(status);
    if (!absent) ++failures_;
    print_(row.Line(absent ? "not run" : "FAILED", std::string(status.message())));
  }

  const SelfTestOptions& options_;
  const Notifier& print_;
  int gpu_ = 0;
  std::vector<Case> cases_;
  NetworkShape timed_shape_;
  std::optional<Network> timed_;
  int failures_ = 0;
};

}  // namespace

std::string SelfTestRow::Line(const char* verdict, const std::string& details) const {
  if (task == kPrimitives) return TableLine(kind->gpu_api->name, "primitives", verdict, details);
  return TableLine(kind->name, task == kTraining ? "training, " + mode.label : mode.options,
                   verdict, details);
}

absl::StatusOr<std::vector<SelfTestRow>> SelfTestRows(const SelfTestOptions& options) {
  ASSIGN_OR_RETURN(const int gpu, GpuToTest(options));
  std::vector<SelfTestRow> rows;
  std::set<const GpuApi*> seen{nullptr};
  for (const BackendKind* kind : BackendKinds()) {
    if (seen.insert(kind->gpu_api).second) rows.push_back({kind, SelfTestRow::kPrimitives, {}});
  }
  for (const auto task : {SelfTestRow::kInference, SelfTestRow::kTraining}) {
    for (auto kind = BackendKinds().rbegin(); kind != BackendKinds().rend(); ++kind) {
      const BackendModes modes = (*kind)->modes();
      for (const Mode& mode : task == SelfTestRow::kTraining ? modes.training : modes.inference) {
        rows.push_back({*kind, task, mode});
        if ((*kind)->gpu_api && !(*kind)->gpu_api->describe(gpu).ok()) break;
      }
    }
  }
  return rows;
}

absl::Status TestBackends(const SelfTestOptions& options, const Notifier& print) {
  return SelfTest(options, print).Run();
}

}  // namespace salvo
