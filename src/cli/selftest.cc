#include <iostream>
#include <set>

#include "absl/strings/str_format.h"
#include "backends/backend_options.h"
#include "backends/comparison.h"
#include "backends/cpu/kernels.h"
#include "backends/reference/reference_backend.h"
#include "backends/registry.h"
#include "base/status_macros.h"
#include "cli/subcommands.h"
#include "neural/batch_timing.h"
#include "neural/models/generated_network.h"
#include "system/machine.h"
#include "training/learning/training_checks.h"

namespace salvo {
namespace {

// Between them they have every operation, partial tiles, and more channels than any tile or slab.
constexpr NetworkShape kCheckedShapes[] = {
    {.blocks = 1,
     .channels = 20,
     .se_hidden = 0,
     .classical_policy = true,
     .wdl = false,
     .moves_left = false},
    {.blocks = 2, .channels = 40, .se_hidden = 5, .mish = true, .input_format = 5},
    {.blocks = 0,
     .channels = 36,
     .encoders = 1,
     .heads = 3,
     .head_size = 20,
     .ffn_channels = 40,
     .smolgen = 12,
     .dense_position = 4},
    {.blocks = 1, .channels = 272, .se_hidden = 32}};

struct Mode {
  std::string backend;
  std::string options;
  double tolerance;
  bool timed = true;
};

std::vector<Mode> AllModes() {
  std::vector<Mode> modes;
  for (const cpu::Kernels& kernels : cpu::AvailableKernels()) {
    const bool best = modes.empty();
    constexpr std::array kTolerances{0.001, 0.05, 0.005, 0.1};
    for (size_t i = 0; i < kTolerances.size(); ++i) {
      if (!kernels.arithmetics[i]->native) continue;
      modes.push_back(
          {"cpu",
           absl::StrCat("isa=", kernels.instruction_set, ",precision=", cpu::kPrecisionNames[i]),
           kTolerances[i], best});
    }
  }
  modes.push_back({"cudnn", "", 0.001});
  modes.push_back({"cudnn", "tf32=true", 0.01});
  modes.push_back({"cudnn-fp16", "tensor_cores=on", 0.01});
  modes.push_back({"cudnn-fp16", "tensor_cores=off", 0.03});
  modes.push_back({"tensor-core", "", 0.03});
  for (int tile = -1; tile < cuda::kTileShapes; ++tile) {
    for (const std::string sums : {"fp32", "fp16"}) {
      for (const char* winograd : {"off", "on"}) {
        if (tile >= 0 && !cuda::IsCompiled(tile, winograd == std::string("on"), sums == "fp16"))
          continue;
        const std::string options = absl::StrCat("accumulate=", sums, ",winograd=", winograd,
                                                 tile < 0 ? "" : absl::StrCat(",tile=", tile));
        modes.push_back({"tensor-core", options, sums == "fp32" ? 0.01 : 0.03, tile < 0});
      }
    }
  }
  return modes;
}

class SelfTest {
 public:
  absl::Status Run(const Invocation& invocation) {
    std::string shape = "10x128";
    OptionSet options;
    options.Add(
        {"shape", ""}, shape,
        "Blocks and channels of the network that is timed, t10x256 for a transformer, or none.");
    options.Add({"backend-opts", "", 'o'}, extra_options_,
                "More options for every mode, such as gpu=1.");
    options.Add({"quick", ""}, quick_, "Leaves out the widest of the checked networks.");
    if (const auto exit = invocation.Parse(options)) return *exit;
    RETURN_IF_ERROR(GenerateNetworks(shape));
    ASSIGN_OR_RETURN(std::vector<BackendOptions> extra, BackendOptions::Parse(extra_options_));
    if (extra.size() > 1) return absl::InvalidArgumentError("selftest takes one GPU at a time");
    ASSIGN_OR_RETURN(const int gpu, extra[0].Integer("gpu", 0, 0, 1023));

    const absl::StatusOr<cuda::DeviceInfo> device = cuda::DescribeDevice(gpu);
    if (device.ok()) std::cout << "GPU " << gpu << ": " << device->name << '\n';
    std::cout << absl::StrFormat(
        "%-12s %-36s %-7s %s\n", "backend", "options", "result",
        timed_ ? "largest error; evaluations a second (batch) for " + shape : "largest error");
    const absl::Status primitives = cuda::CheckPrimitives(gpu);
    Print({"CUDA", "primitives", 0},
          primitives.ok() ? absl::StatusOr<std::string>("") : primitives);
    std::string last_backend;
    for (const Mode& mode : AllModes()) {
      // Without a GPU, one line for each backend says enough.
      if (std::exchange(last_backend, mode.backend) == mode.backend && mode.backend != "cpu" &&
          !device.ok())
        continue;
      Print(mode, Try(mode));
    }
    CheckTraining(device.ok());
    return failures_ == 0 ? absl::OkStatus()
                          : absl::InternalError(absl::StrCat(failures_, " checks failed"));
  }

 private:
  absl::Status GenerateNetworks(const std::string& shape) {
    if (shape != "none") {
      ASSIGN_OR_RETURN(timed_shape_, ParseShape(shape));
      timed_ = GenerateNetwork(timed_shape_);
    }
    for (const NetworkShape& checked : std::span(kCheckedShapes).first(quick_ ? 3 : 4)) {
      Network network = GenerateNetwork(checked);
      ASSIGN_OR_RETURN(Comparison comparison, Comparison::With(*MakeReferenceBackend(network)));
      checked_.emplace_back(std::move(network), std::move(comparison));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::unique_ptr<Backend>> Make(const Mode& mode, const Network& network) const {
    return MakeUncheckedBackend(mode.backend, extra_options_ + "," + mode.options, network,
                                AvailableCores());
  }

  absl::StatusOr<std::string> Try(const Mode& mode) const {
    double error = 0;
    for (const auto& [network, comparison] : checked_) {
      ASSIGN_OR_RETURN(const std::unique_ptr<Backend> backend, Make(mode, network));
      std::vector<int> sizes = backend->traits().batch_sizes;
      // One more than the largest is both split and padded.
      sizes.insert(sizes.end(), {1, sizes.empty() ? 25 : sizes.back() + 1});
      ASSIGN_OR_RETURN(const double largest, comparison.LargestError(*backend, sizes));
      error = std::max(error, largest);
    }
    std::string text = absl::StrFormat("%.1e", error);
    RETURN_IF_ERROR(Judge(mode, error));
    if (!timed_ || !mode.timed) return text;
    ASSIGN_OR_RETURN(const std::unique_ptr<Backend> backend, Make(mode, *timed_));
    for (const int size : std::set{1, 64, backend->traits().best_batch}) {
      ASSIGN_OR_RETURN(const double seconds, TimeBatch(*backend, size, 5));
      absl::StrAppendFormat(&text, "  %.0f (%d)", size / seconds, size);
    }
    return text;
  }

  void CheckTraining(bool has_gpu) {
    constexpr std::array kTolerances{0.01, 0.1, 0.3};
    for (const std::string& isa : cpu::InstructionSetNames()) {
      const std::vector<cpu::Kernels> sets = cpu::AvailableKernels();
      if (std::ranges::count(sets, isa, &cpu::Kernels::instruction_set) == 0) continue;
      const Mode mode{"cpu", "training, isa=" + isa, kTolerances[0],
                      isa == sets[0].instruction_set};
      Print(mode, TryTraining(mode, "isa=" + isa, TrainingPrecision::kFp32, Toggle::kAuto));
    }
    for (size_t i = 0; i < (has_gpu ? 2 * kTolerances.size() : 1); ++i) {
      const bool tensor_cores = i % 2 == 1;
      const Mode mode{"cudnn",
                      absl::StrCat("training, ", kTrainingPrecisionNames[i / 2], ", tensor cores ",
                                   tensor_cores ? "on" : "off"),
                      kTolerances[i == 1 ? 1 : i / 2]};
      Print(mode, TryTraining(mode, "", static_cast<TrainingPrecision>(i / 2),
                              tensor_cores ? Toggle::kOn : Toggle::kOff));
    }
  }

  // The oracle is the plainest of the processor's kernels, which the tests hold to finite
  // differences.
  absl::StatusOr<std::string> TryTraining(const Mode& mode, const std::string& options,
                                          TrainingPrecision precision, Toggle tensor_cores) {
    const Notifier quiet = [](const std::string& /*text*/) {};
    ASSIGN_OR_RETURN(const TrainingDevices devices,
                     LoadTrainingDevices({"", mode.backend, extra_options_ + "," + options},
                                         precision, tensor_cores, quiet));
    ASSIGN_OR_RETURN(const TrainingDevices plain,
                     LoadTrainingDevices({"", "cpu", "isa=baseline"}, TrainingPrecision::kFp32,
                                         Toggle::kAuto, quiet));
    double error = 0;
    for (size_t i = 0; i < checked_.size(); ++i) {
      const lczero::NetworkFile file = GenerateNetworkFile(kCheckedShapes[i]);
      if (i == gradients_.size()) {
        ASSIGN_OR_RETURN(gradients_.emplace_back(), SampleGradients(file, plain, 6, 3));
      }
      ASSIGN_OR_RETURN(const Parameters gradients, SampleGradients(file, devices, 6, 3));
      error = std::max(error, GradientError(gradients, gradients_[i]));
    }
    RETURN_IF_ERROR(Judge(mode, error));
    if (!timed_ || !mode.timed) return absl::StrFormat("%.1e", error);
    const int positions = devices[0]->best_batch() * static_cast<int>(devices.size());
    Cluster alone;
    ASSIGN_OR_RETURN(
        const TrainingSpeed speed,
        TimeTraining(timed_shape_, {}, *BatchShape::Of(positions, 32), devices, alone, 0.2));
    return absl::StrFormat("%.1e  %.0f (%d)", error, speed.positions_per_second, positions);
  }

  static absl::Status Judge(const Mode& mode, double error) {
    if (error <= mode.tolerance) return absl::OkStatus();
    return absl::InternalError(
        absl::StrFormat("%.1e, over the limit of %g", error, mode.tolerance));
  }

  void Print(const Mode& mode, const absl::StatusOr<std::string>& result) {
    const bool absent =
        absl::IsFailedPrecondition(result.status()) || absl::IsUnimplemented(result.status());
    const char* const verdict = result.ok() ? "ok" : (absent ? "not run" : "FAILED");
    failures_ += result.ok() || absent ? 0 : 1;
    std::cout << absl::StrFormat("%-12s %-36s %-7s %s", mode.backend, mode.options, verdict,
                                 result.ok() ? *result : std::string(result.status().message()))
              << std::endl;
  }

  std::string extra_options_;
  bool quick_ = false;
  std::vector<std::pair<Network, Comparison>> checked_;
  std::vector<Parameters> gradients_;
  NetworkShape timed_shape_;
  std::optional<Network> timed_;
  int failures_ = 0;
};

}  // namespace

absl::Status RunSelfTest(const Invocation& invocation) { return SelfTest().Run(invocation); }

}  // namespace salvo
