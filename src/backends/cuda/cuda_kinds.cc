#include "backends/cuda/cuda_kinds.h"

#include "absl/strings/str_format.h"
#include "backends/comparison.h"
#include "backends/cuda/cuda_backend.h"
#include "base/status_macros.h"

namespace salvo::cuda {
namespace {

absl::StatusOr<Toggle> ReadToggle(BackendOptions& options, const char* key, const char* on,
                                  const char* off) {
  ASSIGN_OR_RETURN(const std::string value, options.Choice(key, {"auto", on, off}));
  if (value == "auto") return Toggle::kAuto;
  return value == on ? Toggle::kOn : Toggle::kOff;
}

absl::StatusOr<Settings> ReadSettings(Kind kind, BackendOptions& options) {
  Settings settings{.kind = kind};
  ASSIGN_OR_RETURN(settings.gpu, GpuApi::IndexIn(options));
  ASSIGN_OR_RETURN(settings.max_batch, options.Integer("max_batch", settings.max_batch, 1, 1024));
  ASSIGN_OR_RETURN(settings.streams, options.Integer("streams", settings.streams, 1, 8));
  ASSIGN_OR_RETURN(settings.tune, options.Boolean("tune", settings.tune));
  ASSIGN_OR_RETURN(settings.retune, options.Boolean("retune", settings.retune));
  ASSIGN_OR_RETURN(settings.graph_capture, options.Boolean("graph_capture", true));
  if (kind == Kind::kCudnn) {
    ASSIGN_OR_RETURN(settings.tf32, options.Boolean("tf32", settings.tf32));
  } else if (kind == Kind::kCudnnFp16) {
    ASSIGN_OR_RETURN(settings.tensor_cores, ReadToggle(options, "tensor_cores", "on", "off"));
  } else {
    ASSIGN_OR_RETURN(settings.fp16_sums, ReadToggle(options, "accumulate", "fp16", "fp32"));
    ASSIGN_OR_RETURN(settings.winograd, ReadToggle(options, "winograd", "on", "off"));
    ASSIGN_OR_RETURN(settings.tile, options.Integer("tile", settings.tile, -1, kTileShapes - 1));
  }
  return settings;
}

// Refuses a backend that disagrees with `cpu` at any of its batch sizes.
MadeBackend MakeChecked(const Network& network, Settings settings, const Notifier& notify) {
  // Above the rounding of a deep network, and far below what a wrong kernel gives.
  const double tolerance = settings.kind == Kind::kCudnn && !settings.tf32 ? 0.005 : 0.04;
  ASSIGN_OR_RETURN(const Comparison comparison, Comparison::WithCpu(network));
  for (;;) {
    ASSIGN_OR_RETURN(std::unique_ptr<Backend> backend, MakeBackend(network, settings));
    ASSIGN_OR_RETURN(const double error,
                     comparison.LargestError(*backend, backend->traits().batch_sizes));
    if (error <= tolerance) return backend;
    const std::string fault = absl::StrFormat("its results differ from the CPU's by %.3g", error);
    if (settings.kind != Kind::kTensorCore || settings.fp16_sums != Toggle::kAuto) {
      return absl::InternalError(fault);
    }
    notify("Trying tensor-core with fp32 sums only, as " + fault);
    settings.fp16_sums = Toggle::kOff;
  }
}

template <Kind kKind>
MadeBackend Make(const BackendSetup& setup) {
  ASSIGN_OR_RETURN(const Settings settings, ReadSettings(kKind, setup.options));
  RETURN_IF_ERROR(DescribeDevice(settings.gpu).status());
  ASSIGN_OR_RETURN(Network network, setup.load_network());
  return setup.checks ? MakeChecked(network, settings, setup.notify)
                      : MakeBackend(std::move(network), settings);
}

// All three train on cuDNN.
absl::StatusOr<TrainingDevices> MakeTraining(const BackendSetup& setup,
                                             const TrainingSettings& settings) {
  ASSIGN_OR_RETURN(const int gpu, GpuApi::IndexIn(setup.options));
  TrainingDevices devices(1);
  ASSIGN_OR_RETURN(devices[0], MakeTrainingDevice(gpu, settings));
  return devices;
}

// The largest errors allowed on generated networks, by the narrowest numbers in use.
constexpr double kFp32Tolerance = 0.001;
constexpr double kFp16Tolerance = 0.01;
constexpr double kFp16SumsTolerance = 0.03;

BackendModes CudnnModes() {
  // Gradients round more than answers do. TF32 has the precision of fp16.
  constexpr std::array kGradientTolerances{0.01, 0.1, 0.3};
  BackendModes modes{{{"", kFp32Tolerance}, {"tf32=true", kFp16Tolerance}}, {}, {"fp32"}};
  for (size_t i = 0; i < kTrainingPrecisionNames.size(); ++i) {
    for (const bool on : {false, true}) {
      if (!on && static_cast<TrainingPrecision>(i) == TrainingPrecision::kBf16) continue;
      modes.training.push_back(
          {.options = "",
           .tolerance = kGradientTolerances[on && i == 0 ? 1 : i],
           .label = absl::StrFormat("%s, tensor cores %s", kTrainingPrecisionNames[i],
                                    on ? "on" : "off"),
           .settings = {static_cast<TrainingPrecision>(i), on ? Toggle::kOn : Toggle::kOff}});
    }
  }
  return modes;
}

BackendModes CudnnFp16Modes() {
  return {{{"tensor_cores=on", kFp16Tolerance}, {"tensor_cores=off", kFp16SumsTolerance}},
          {},
          {"fp16"}};
}

// Each form of the convolution with the tile left open, which is timed, and then with each tile.
BackendModes TensorCoreModes() {
  BackendModes modes{{{"", kFp16SumsTolerance}}, {}, {"fp16"}};
  for (int tile = -1; tile < kTileShapes; ++tile) {
    for (const bool fp16 : {false, true}) {
      for (const bool winograd : {false, true}) {
        if (tile >= 0 && !IsCompiled(tile, winograd, fp16)) continue;
        std::string options =
            absl::StrFormat("accumulate=fp%d,winograd=%s", fp16 ? 16 : 32, winograd ? "on" : "off");
        if (tile >= 0) absl::StrAppendFormat(&options, ",tile=%d", tile);
        modes.inference.push_back({options, fp16 ? kFp16SumsTolerance : kFp16Tolerance, tile < 0});
      }
    }
  }
  return modes;
}

absl::StatusOr<std::string> NameOfDevice(int gpu) {
  ASSIGN_OR_RETURN(const DeviceInfo device, DescribeDevice(gpu));
  return device.name;
}

constexpr GpuApi kApi{"CUDA", NameOfDevice, CheckPrimitives};

template <Kind kKind>
constexpr BackendKind KindWith(BackendModes (*modes)()) {
  return {kKindNames[static_cast<int>(kKind)], Make<kKind>, MakeTraining, modes, &kApi};
}

}  // namespace

const BackendKind kTensorCoreBackend = KindWith<Kind::kTensorCore>(TensorCoreModes);
const BackendKind kCudnnFp16Backend = KindWith<Kind::kCudnnFp16>(CudnnFp16Modes);
const BackendKind kCudnnBackend = KindWith<Kind::kCudnn>(CudnnModes);

}  // namespace salvo::cuda
