#include "backends/cuda/cuda_kinds.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "backends/comparison.h"
#include "backends/cuda/cuda_backend.h"
#include "base/status_macros.h"

namespace salvo::cuda {
namespace {

// The largest errors allowed on generated networks, by the narrowest numbers in use.
constexpr double kFp32Tolerance = 0.001;
constexpr double kFp16Tolerance = 0.01;
constexpr double kFp16SumsTolerance = 0.03;
constexpr double kInt8Tolerance = 0.1;

absl::StatusOr<Toggle> ReadToggle(BackendOptions& options, const char* key, const char* on,
                                  const char* off) {
  ASSIGN_OR_RETURN(const std::string value, options.Choice(key, {"auto", on, off}));
  if (value == "auto") return Toggle::kAuto;
  return value == on ? Toggle::kOn : Toggle::kOff;
}

// The option may also be meant for `cpu`, which has other precisions.
void ReadPrecision(BackendOptions& options, const Notifier& notify, Settings& settings) {
  const std::string precision = absl::AsciiStrToLower(options.Text("precision", "auto"));
  // Whoever names the type of the sums wants no integers unasked.
  if (precision == "auto" && settings.fp16_sums == Toggle::kAuto) return;
  settings.int8_everywhere = precision == "int8-all";
  settings.int8 = precision == "int8" || settings.int8_everywhere ? Toggle::kOn : Toggle::kOff;
  if (settings.int8 == Toggle::kOff && precision != "fp16" && precision != "auto")
    notify("tensor-core has no precision '" + precision +
           "', and takes fp16; its others are int8 and int8-all");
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
    ASSIGN_OR_RETURN(settings.cutlass, ReadToggle(options, "products", "cutlass", "cublas"));
    ASSIGN_OR_RETURN(settings.product_tile,
                     options.Integer("product_tile", settings.product_tile, -1, kProductTiles - 1));
  }
  return settings;
}

// Refuses a backend that disagrees with `cpu` at any of its batch sizes.
MadeBackend MakeAndCompare(const Network& network, const Settings& settings,
                           const Comparison& comparison) {
  // Above the rounding of a deep network, and far below what a wrong kernel gives.
  double tolerance = settings.kind == Kind::kCudnn && !settings.tf32 ? 0.005 : 0.04;
  if (settings.int8 == Toggle::kOn) tolerance = kInt8Tolerance;
  ASSIGN_OR_RETURN(std::unique_ptr<Backend> backend, MakeBackend(network, settings));
  ASSIGN_OR_RETURN(const double error,
                   comparison.LargestError(*backend, backend->traits().batch_sizes));
  if (error <= tolerance) return backend;
  return absl::InternalError(absl::StrFormat("its results differ from the CPU's by %.3g", error));
}

// Gives up the boldest of what the options left open, and says what remains. Null if nothing is.
const char* Retreat(Settings& settings) {
  const auto give_up = [](Toggle& choice) {
    return choice == Toggle::kAuto && std::exchange(choice, Toggle::kOff) == Toggle::kAuto;
  };
  if (settings.kind != Kind::kTensorCore) return nullptr;
  // Without tuning, neither is ever taken unasked.
  if (settings.tune && give_up(settings.int8)) return "without int8";
  if (give_up(settings.fp16_sums)) return "with fp32 sums only";
  const bool needs_cutlass = settings.int8 == Toggle::kOn || settings.product_tile >= 0;
  return settings.tune && !needs_cutlass && give_up(settings.cutlass) ? "without CUTLASS" : nullptr;
}

MadeBackend MakeChecked(const Network& network, Settings settings, const Notifier& notify) {
  ASSIGN_OR_RETURN(const Comparison comparison, Comparison::WithCpu(network));
  for (;;) {
    MadeBackend backend = MakeAndCompare(network, settings, comparison);
    const bool may_retry = absl::IsInternal(backend.status()) && DescribeDevice(settings.gpu).ok();
    const char* const remaining = may_retry ? Retreat(settings) : nullptr;
    if (!remaining) return backend;
    notify(absl::StrCat("Trying tensor-core ", remaining, ", as ", backend.status().message()));
  }
}

template <Kind kKind>
MadeBackend Make(const BackendSetup& setup) {
  ASSIGN_OR_RETURN(Settings settings, ReadSettings(kKind, setup.options));
  RETURN_IF_ERROR(DescribeDevice(settings.gpu).status());
  if (kKind == Kind::kTensorCore) ReadPrecision(setup.options, setup.notify, settings);
  ASSIGN_OR_RETURN(const Network network, setup.load_network());
  return setup.checks ? MakeChecked(network, settings, setup.notify)
                      : MakeBackend(network, settings);
}

// All three train on cuDNN.
absl::StatusOr<TrainingDevices> MakeTraining(const BackendSetup& setup,
                                             const TrainingSettings& settings) {
  ASSIGN_OR_RETURN(const int gpu, GpuApi::IndexIn(setup.options));
  TrainingDevices devices(1);
  ASSIGN_OR_RETURN(devices[0], MakeTrainingDevice(gpu, settings));
  return devices;
}

BackendModes CudnnModes() {
  // Gradients round more than answers do: in so small a batch, one ReLU that rounding switches off
  // can move them by a tenth. TF32 has the precision of fp16.
  constexpr std::array kGradientTolerances{0.01, 0.2, 0.3};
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

// Each form of the kernels with the tile left open, which is timed, and then with each tile.
BackendModes TensorCoreModes() {
  BackendModes modes{{{"", kFp16SumsTolerance},
                      {"precision=fp16", kFp16SumsTolerance},
                      {"products=cublas", kFp16SumsTolerance},
                      {"precision=int8-all", kInt8Tolerance}},
                     {},
                     {"fp16"}};
  for (auto& mode : std::span(modes.inference).subspan(1))
    mode.subject = BackendModes::kTransformers;
  for (int tile = 0; tile < kProductTiles; ++tile) {
    for (const auto& [format, tolerance] : {std::pair("accumulate=fp32", kFp16Tolerance),
                                            {"accumulate=fp16", kFp16SumsTolerance},
                                            {"precision=int8-all", kInt8Tolerance}}) {
      modes.inference.push_back({absl::StrCat(format, ",product_tile=", tile), tolerance, false});
    }
  }
  for (int tile = -1; tile < kTileShapes; ++tile) {
    for (const bool fp16 : {false, true}) {
      for (const bool winograd : {false, true}) {
        if (tile >= 0 && !IsCompiled(tile, winograd, fp16)) continue;
        std::string options =
            absl::StrFormat("accumulate=fp%d,winograd=%s", fp16 ? 16 : 32, winograd ? "on" : "off");
        if (tile >= 0) absl::StrAppendFormat(&options, ",tile=%d", tile);
        modes.inference.push_back({options, fp16 ? kFp16SumsTolerance : kFp16Tolerance, tile < 0});
        if (winograd) modes.inference.back().subject = BackendModes::kTowers;
      }
    }
  }
  return modes;
}

absl::StatusOr<std::string> NameOfDevice(int gpu) {
  ASSIGN_OR_RETURN(const DeviceInfo device, DescribeDevice(gpu));
  return device.name;
}

absl::StatusOr<std::string> CheckAndDescribe(int gpu) {
  RETURN_IF_ERROR(CheckPrimitives(gpu));
  ASSIGN_OR_RETURN(const DeviceInfo device, DescribeDevice(gpu));
  return absl::StrFormat("%s, sm_%d, %d multiprocessors, driver for CUDA %d.%d", device.name,
                         device.capability, device.multiprocessors, device.driver_version / 1000,
                         device.driver_version % 1000 / 10);
}

constexpr GpuApi kApi{"CUDA", NameOfDevice, CheckAndDescribe};

template <Kind kKind>
constexpr BackendKind KindWith(BackendModes (*modes)()) {
  return {kKindNames[static_cast<int>(kKind)], Make<kKind>, MakeTraining, modes, &kApi};
}

}  // namespace

const BackendKind kTensorCoreBackend = KindWith<Kind::kTensorCore>(TensorCoreModes);
const BackendKind kCudnnFp16Backend = KindWith<Kind::kCudnnFp16>(CudnnFp16Modes);
const BackendKind kCudnnBackend = KindWith<Kind::kCudnn>(CudnnModes);

}  // namespace salvo::cuda
