// The Convolver of `tensor-core`: it lays out the weights, and chooses a kernel for each shape.
#include <algorithm>
#include <cmath>
#include <map>

#include "absl/strings/str_cat.h"
#include "backends/cuda/inference/convolver.h"
#include "backends/cuda/kernels/mma_convolution.h"
#include "backends/winograd.h"
#include "base/status_macros.h"

namespace salvo::cuda {
namespace {

// One compiled form of the convolution.
struct MmaKernel {
  const TileShape& shape() const { return kShapes[tile]; }
  std::string name() const {
    return absl::StrCat(winograd ? "Winograd" : "Direct", fp16_sums ? "Fp16" : "Fp32", "Sums",
                        tile);
  }
  Grid GridFor(const Convolution& call) const {
    return {Groups(call.epilogue.channels, shape().channels()),
            Groups(call.boards, shape().boards)};
  }

  int tile;
  bool winograd;
  bool fp16_sums;
};

// Three taps, `step` apart, at one of Winograd's points.
float TapsAtPoint(const float* taps, size_t step, int point) {
  using namespace winograd;
  if (point == 0 || point == 5) return taps[point == 0 ? 0 : 2 * step];
  const float x = (point < 3 ? kA : kB) * (point % 2 == 1 ? 1.0f : -1.0f);
  return (point < 3 ? kScaleA : kScaleB) * (taps[0] + x * (taps[step] + x * taps[2 * step]));
}

// From [output][tap][input] to the order of MmaArguments::weights.
std::vector<float> InFragmentOrder(std::span<const float> weights, size_t inputs, size_t outputs,
                                   bool winograd) {
  const int rank_taps = winograd ? 6 : 3;
  const size_t rank_step = 3 * inputs;
  std::vector<float> packed;
  packed.reserve(weights.size() / 3 * rank_taps);
  for (size_t output = 0; output < outputs; output += kFragment) {
    for (size_t input = 0; input < inputs; input += kFragment) {
      for (int tap = 0; tap < 3 * rank_taps; ++tap) {
        // Each lane's eight halves in turn, as primitives.cuh gives them for Mma's operand a.
        for (int i = 0; i < kFragment * kFragment; ++i) {
          const int lane = i / 8;
          const size_t row = output + lane / 4 + 8 * (i / 2 % 2);
          const size_t column = input + 2 * (lane % 4) + i % 2 + 8 * (i / 4 % 2);
          const float* const file = &weights[(9 * row + tap / rank_taps) * inputs + column];
          packed.push_back(winograd ? TapsAtPoint(file, rank_step, tap % 6)
                                    : file[tap % 3 * rank_step]);
        }
      }
    }
  }
  return packed;
}

class MmaConvolver : public Convolver {
 public:
  MmaConvolver(std::vector<MmaKernel> kernels, Timings* timings, int multiprocessors)
      : kernels_(std::move(kernels)), timings_(timings), multiprocessors_(multiprocessors) {}

  std::string description() const override {
    if (choices_.empty()) return "";
    const auto any = [&](bool MmaKernel::*trait) {
      return std::ranges::any_of(choices_,
                                 [&](const auto& choice) { return choice.second->*trait; });
    };
    return absl::StrCat(any(&MmaKernel::fp16_sums) ? "fp16 sums" : "fp32 sums",
                        any(&MmaKernel::winograd) ? ", Winograd" : "");
  }
  bool half() const override { return true; }
  int channel_multiple() const override { return kFragment; }

  absl::StatusOr<int> AddFilters(std::span<const float> weights, std::span<const float> biases,
                                 int inputs) override {
    std::array<DeviceMemory, 2>& forms = filters_.emplace_back();
    for (const bool winograd : {false, true}) {
      if (std::ranges::count(kernels_, winograd, &MmaKernel::winograd) == 0) continue;
      ASSIGN_OR_RETURN(
          forms[winograd],
          UploadAs(/*half=*/true, InFragmentOrder(weights, inputs, biases.size(), winograd)));
    }
    return static_cast<int>(filters_.size()) - 1;
  }

  absl::Status AddStream(CUstream /*stream*/, int /*boards*/) override { return absl::OkStatus(); }

  absl::Status Enqueue(CUstream stream, const Convolution& call) override {
    const std::tuple shape(call.boards, call.inputs, call.epilogue.channels);
    if (!choices_.contains(shape)) {
      ASSIGN_OR_RETURN(const MmaKernel* kernel, timings_ ? Fastest(stream, call) : Guess(call));
      choices_[shape] = kernel;
    }
    return Run(*choices_[shape], stream, call);
  }

 private:
  absl::Status Run(const MmaKernel& kernel, CUstream stream, const Convolution& call) const {
    const void* const weights = filters_[call.filters][kernel.winograd].get();
    return Launch{stream, kernel.name(), kernel.GridFor(call), kernel.shape().threads(),
                  kernel.shape().SharedBytes(kernel.winograd)}
        .With(
            MmaArguments{call.input, call.inputs, weights, call.epilogue, call.means, call.boards});
  }

  static int Blocks(const MmaKernel& kernel, const Convolution& call) {
    const Grid grid = kernel.GridFor(call);
    return grid.columns * grid.rows;
  }

  // The largest tile that still covers three quarters of the card, in its most exact form.
  const MmaKernel* Guess(const Convolution& call) const {
    const MmaKernel* guess = &kernels_.front();
    for (const MmaKernel& kernel : kernels_) {
      if (kernel.tile > guess->tile && 4 * Blocks(kernel, call) >= 3 * multiprocessors_)
        guess = &kernel;
    }
    return guess;
  }

  absl::StatusOr<const MmaKernel*> Fastest(CUstream stream, const Convolution& call) const {
    const MmaKernel* fastest = nullptr;
    double best = INFINITY;
    for (const MmaKernel& kernel : kernels_) {
      // A small tile cannot win with many waves of blocks, and would be slow to time.
      constexpr int kMostWaves = 8;
      const bool is_small = kernel.tile < kernels_.back().tile - 1;
      if (is_small && Blocks(kernel, call) > kMostWaves * multiprocessors_) continue;
      const std::string name = absl::StrCat(kernel.name(), " ", call.boards, " ", call.inputs, " ",
                                            call.epilogue.channels);
      ASSIGN_OR_RETURN(double cost,
                       timings_->Seconds(name, stream, [&] { return Run(kernel, stream, call); }));
      // Rounding more must gain something. Winograd's weights are also twice the size, which
      // timing one layer in a warm cache does not show.
      constexpr double kHandicap = 1.1;
      cost *= (kernel.fp16_sums ? kHandicap : 1) * (kernel.winograd ? kHandicap : 1);
      if (cost < best) fastest = &kernel;
      best = std::min(best, cost);
    }
    return fastest;
  }

  std::vector<MmaKernel> kernels_;  // In the order of their tiles.
  Timings* timings_;
  int multiprocessors_;
  std::vector<std::array<DeviceMemory, 2>> filters_;  // Direct, and for Winograd.
  std::map<std::tuple<int, int, int>, const MmaKernel*> choices_;
};

bool Permits(Toggle choice, bool trait) {
  return choice == Toggle::kAuto || trait == (choice == Toggle::kOn);
}

}  // namespace

MadeConvolver MakeMmaConvolver(const Settings& settings, const DeviceInfo& device,
                               Timings* timings) {
  if (!device.has_tensor_cores)
    return absl::FailedPreconditionError(device.name + " has no tensor cores");
  RETURN_IF_ERROR(RequireMma(device));
  std::vector<MmaKernel> kernels;
  for (int form = 0; form < 4 * kTileShapes; ++form) {
    const MmaKernel kernel{form / 4, (form & 2) != 0, (form & 1) != 0};
    if (IsCompiled(kernel.tile, kernel.winograd, kernel.fp16_sums) &&
        kernel.shape().SharedBytes(kernel.winograd) <= device.shared_bytes &&
        (settings.tile < 0 || settings.tile == kernel.tile) &&
        Permits(settings.fp16_sums, kernel.fp16_sums) &&
        Permits(settings.winograd, kernel.winograd)) {
      kernels.push_back(kernel);
    }
  }
  if (kernels.empty())
    return absl::FailedPreconditionError("no kernel with those options fits " + device.name);
  return std::make_unique<MmaConvolver>(std::move(kernels), timings, device.multiprocessors);
}

}  // namespace salvo::cuda
