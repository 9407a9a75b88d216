#include "diagnostics/self_test.h"

#include <set>

#include "absl/strings/str_format.h"
#include "backends/comparison.h"
#include "backends/reference/reference_backend.h"
#include "backends/registry.h"
#include "base/status_macros.h"
#include "neural/sample_batches.h"
#include "training/learning/training_checks.h"

namespace salvo {
namespace {

using Mode = BackendModes::Mode;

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

class SelfTest {
 public:
  SelfTest(const SelfTestOptions& options, const Notifier& print)
      : options_(options), print_(print) {}

  absl::Status Run() {
    ASSIGN_OR_RETURN(std::vector<BackendOptions> extra,
                     BackendOptions::Parse(options_.backend_options));
    if (extra.size() > 1) return absl::InvalidArgumentError("selftest takes one GPU at a time");
    ASSIGN_OR_RETURN(gpu_, GpuApi::IndexIn(extra[0]));
    RETURN_IF_ERROR(PrepareNetworks());

    if (const auto name = DescribeGpu(gpu_); name.ok())
      print_(absl::StrCat("GPU ", gpu_, ": ", *name));
    PrintRow("backend", "options", "result",
             timed_ ? "largest error; evaluations a second (batch) for " + options_.shape
                    : "largest error");
    std::set<const GpuApi*> seen{nullptr};
    for (const BackendKind* kind : BackendKinds()) {
      if (!seen.insert(kind->gpu_api).second) continue;
      const absl::Status status = kind->gpu_api->check_primitives(gpu_);
      Report(kind->gpu_api->name, "primitives",
             status.ok() ? absl::StatusOr<std::string>("") : status);
    }
    ForEachMode(&BackendModes::inference, [&](const BackendKind& kind, const Mode& mode) {
      Report(kind.name, mode.options, TryInference(kind, mode));
    });
    ForEachMode(&BackendModes::training, [&](const BackendKind& kind, const Mode& mode) {
      Report(kind.name, "training, " + mode.label, TryTraining(kind, mode));
    });
    return failures_ == 0 ? absl::OkStatus()
                          : absl::InternalError(absl::StrCat(failures_, " checks failed"));
  }

 private:
  // A network, and what `reference` makes of it.
  struct Case {
    Network network;
    Comparison answers;
    graph::Parameters gradients;
  };

  absl::Status PrepareNetworks() {
    if (options_.shape != "none") {
      ASSIGN_OR_RETURN(timed_shape_, ParseShape(options_.shape));
      timed_ = GenerateNetwork(timed_shape_);
    }
    ASSIGN_OR_RETURN(const TrainingDevices reference, DevicesFor(kReferenceBackend, {}));
    const size_t count = std::size(kCheckedShapes) - (options_.quick ? 1 : 0);
    for (const NetworkShape& shape : std::span(kCheckedShapes, count)) {
      Case& added = cases_.emplace_back(Case{GenerateNetwork(shape), {}, {}});
      ASSIGN_OR_RETURN(added.answers, Comparison::With(*MakeReferenceBackend(added.network)));
      ASSIGN_OR_RETURN(added.gradients, GradientsOn(reference, added.network));
    }
    return absl::OkStatus();
  }

  // From the plainest backend to the best. Without its GPU, one line for a backend says enough.
  void ForEachMode(std::vector<Mode> BackendModes::*list, const auto& visit) const {
    for (auto kind = BackendKinds().rbegin(); kind != BackendKinds().rend(); ++kind) {
      const BackendModes modes = (*kind)->modes();
      for (const Mode& mode : modes.*list) {
        visit(**kind, mode);
        if ((*kind)->gpu_api && !(*kind)->gpu_api->describe(gpu_).ok()) break;
      }
    }
  }

  std::string OptionsOf(const Mode& mode) const {
    return options_.backend_options + "," + mode.options;
  }

  absl::StatusOr<std::string> TryInference(const BackendKind& kind, const Mode& mode) const {
    constexpr int kOverAnyPass = 25;  // Of `cpu`, which has no fixed batch sizes.
    constexpr int kTimedRounds = 5;
    const auto make = [&](const Network& network) {
      return MakeUncheckedBackend(kind, OptionsOf(mode), network, AvailableCores());
    };
    double error = 0;
    for (const Case& checked : cases_) {
      ASSIGN_OR_RETURN(const std::unique_ptr<Backend> backend, make(checked.network));
      std::vector<int> sizes = backend->traits().batch_sizes;
      // One more than the largest is both split and padded.
      sizes.insert(sizes.end(), {1, sizes.empty() ? kOverAnyPass : sizes.back() + 1});
      ASSIGN_OR_RETURN(const double largest, checked.answers.LargestError(*backend, sizes));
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

  absl::StatusOr<std::string> TryTraining(const BackendKind& kind, const Mode& mode) const {
    constexpr int kUsualGroup = 32;
    constexpr double kTimedSeconds = 0.2;
    ASSIGN_OR_RETURN(const TrainingDevices devices, DevicesFor(kind, mode));
    double error = 0;
    for (const Case& checked : cases_) {
      ASSIGN_OR_RETURN(const graph::Parameters gradients, GradientsOn(devices, checked.network));
      error = std::max(error, GradientError(gradients, checked.gradients));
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

  void Report(const char* backend, const std::string& label,
              const absl::StatusOr<std::string>& result) {
    if (result.ok()) return PrintRow(backend, label, "ok", *result);
    const absl::Status& status = result.status();
    const bool absent = absl::IsFailedPrecondition(status) || absl::IsUnimplemented(status);
    if (!absent) ++failures_;
    PrintRow(backend, label, absent ? "not run" : "FAILED", std::string(status.message()));
  }

  void PrintRow(const char* backend, const std::string& label, const char* verdict,
                const std::string& details) const {
    print_(absl::StrFormat("%-12s %-36s %-7s %s", backend, label, verdict, details));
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

absl::Status TestBackends(const SelfTestOptions& options, const Notifier& print) {
  return SelfTest(options, print).Run();
}

}  // namespace salvo
