#include <iostream>
#include <set>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "backends/comparison.h"
#include "backends/cpu/cpu_backend.h"
#include "backends/cpu/kernels.h"
#include "backends/gpu_backend.h"
#include "backends/reference/reference_backend.h"
#include "cli/subcommands.h"
#include "neural/batch_timing.h"
#include "neural/generated_network.h"
#include "system/machine.h"
#include "system/status_macros.h"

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
  std::optional<cuda::Kind> gpu_kind = std::nullopt;
  bool timed = true;
};

std::vector<Mode> AllModes() {
  using cuda::Kind;
  std::vector<Mode> modes;
  for (const cpu::Kernels& kernels : cpu::AvailableKernels()) {
    const bool best = modes.empty();
    constexpr std::array kTolerances{0.001, 0.05, 0.005, 0.1};
    for (size_t i = 0; i < kTolerances.size(); ++i) {
      if (!kernels.arithmetics[i]->native) continue;
      modes.push_back(
          {"cpu",
           absl::StrCat("isa=", kernels.instruction_set, ",precision=", cpu::kPrecisionNames[i]),
           kTolerances[i], std::nullopt, best});
    }
  }
  modes.push_back({"cudnn", "", 0.001, Kind::kCudnn});
  modes.push_back({"cudnn", "tf32=true", 0.01, Kind::kCudnn});
  modes.push_back({"cudnn-fp16", "tensor_cores=on", 0.01, Kind::kCudnnFp16});
  modes.push_back({"cudnn-fp16", "tensor_cores=off", 0.03, Kind::kCudnnFp16});
  modes.push_back({"tensor-core", "", 0.03, Kind::kTensorCore});
  for (int tile = -1; tile < cuda::kTileShapes; ++tile) {
    for (const std::string sums : {"fp32", "fp16"}) {
      for (const char* winograd : {"off", "on"}) {
        if (tile >= 0 && !cuda::IsCompiled(tile, winograd == std::string("on"), sums == "fp16"))
          continue;
        const std::string options = absl::StrCat("accumulate=", sums, ",winograd=", winograd,
                                                 tile < 0 ? "" : absl::StrCat(",tile=", tile));
        modes.push_back(
            {"tensor-core", options, sums == "fp32" ? 0.01 : 0.03, Kind::kTensorCore, tile < 0});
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
    ASSIGN_OR_RETURN(BackendOptions extra, OptionsOf({}));
    ASSIGN_OR_RETURN(const int gpu, extra.Integer("gpu", 0, 0, 1023));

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
      if (std::exchange(last_backend, mode.backend) == mode.backend && mode.gpu_kind &&
          !device.ok())
        continue;
      Print(mode, Try(mode));
    }
    return failures_ == 0 ? absl::OkStatus()
                          : absl::InternalError(absl::StrCat(failures_, " checks failed"));
  }

 private:
  absl::Status GenerateNetworks(const std::string& shape) {
    if (shape != "none") {
      const std::pair<std::string, std::string> sizes =
          absl::StrSplit(absl::StripPrefix(shape, "t"), absl::MaxSplits('x', 1));
      NetworkShape timed{.se_hidden = 32};
      if (!absl::SimpleAtoi(sizes.first, &timed.blocks) ||
          !absl::SimpleAtoi(sizes.second, &timed.channels) || timed.blocks < 0 ||
          timed.blocks > 64 || timed.channels < 1 || timed.channels > 768) {
        return absl::InvalidArgumentError(
            absl::StrCat("--shape must be like 20x256, up to 64x768, not '", shape, "'"));
      }
      if (shape.starts_with('t')) {
        timed.encoders = std::max(std::exchange(timed.blocks, 0), 1);
        timed.head_size = 32;
        timed.heads = (timed.channels + 31) / 32;
        timed.ffn_channels = 4 * timed.channels;
        timed.smolgen = 256;
      }
      timed_ = GenerateNetwork(timed);
    }
    for (const NetworkShape& checked : std::span(kCheckedShapes).first(quick_ ? 3 : 4)) {
      Network network = GenerateNetwork(checked);
      ASSIGN_OR_RETURN(Comparison comparison, Comparison::With(*MakeReferenceBackend(network)));
      checked_.emplace_back(std::move(network), std::move(comparison));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<BackendOptions> OptionsOf(const Mode& mode) const {
    ASSIGN_OR_RETURN(std::vector<BackendOptions> groups,
                     BackendOptions::Parse(extra_options_ + "," + mode.options));
    if (groups.size() > 1) return absl::InvalidArgumentError("selftest takes one GPU at a time");
    return std::move(groups[0]);
  }

  absl::StatusOr<std::unique_ptr<Backend>> Make(const Mode& mode, const Network& network) const {
    ASSIGN_OR_RETURN(BackendOptions options, OptionsOf(mode));
    if (!mode.gpu_kind) return MakeCpuBackend(network, options, AvailableCores());
    ASSIGN_OR_RETURN(const cuda::Settings settings, ReadGpuSettings(*mode.gpu_kind, options));
    return cuda::MakeBackend(network, settings);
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
    if (error > mode.tolerance)
      return absl::InternalError(absl::StrCat(text, ", over the limit of ", mode.tolerance));
    if (!timed_ || !mode.timed) return text;
    ASSIGN_OR_RETURN(const std::unique_ptr<Backend> backend, Make(mode, *timed_));
    for (const int size : std::set{1, 64, backend->traits().best_batch}) {
      ASSIGN_OR_RETURN(const double seconds, TimeBatch(*backend, size, 5));
      absl::StrAppendFormat(&text, "  %.0f (%d)", size / seconds, size);
    }
    return text;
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
  std::optional<Network> timed_;
  int failures_ = 0;
};

}  // namespace

absl::Status RunSelfTest(const Invocation& invocation) { return SelfTest().Run(invocation); }

}  // namespace salvo
