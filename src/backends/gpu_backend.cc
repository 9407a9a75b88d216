#include "backends/gpu_backend.h"

#include "absl/strings/str_format.h"
#include "backends/comparison.h"
#include "backends/cpu/cpu_backend.h"
#include "base/status_macros.h"
#include "system/machine.h"

namespace salvo {
namespace {

absl::StatusOr<Toggle> ReadChoice(BackendOptions& options, const char* key, const char* on,
                                  const char* off) {
  ASSIGN_OR_RETURN(const std::string value, options.Choice(key, {"auto", on, off}));
  if (value == "auto") return Toggle::kAuto;
  return value == on ? Toggle::kOn : Toggle::kOff;
}

absl::StatusOr<Comparison> ComparisonWithCpu(const Network& network) {
  // For so few positions, transforming the weights would take longer than it saves.
  BackendOptions options("", {{"compact", "1024"}});
  ASSIGN_OR_RETURN(const std::unique_ptr<Backend> cpu,
                   MakeCpuBackend(network, options, std::min(AvailableCores(), 8)));
  return Comparison::With(*cpu);
}

}  // namespace

absl::StatusOr<cuda::Settings> ReadGpuSettings(cuda::Kind kind, BackendOptions& options) {
  cuda::Settings settings{.kind = kind};
  ASSIGN_OR_RETURN(settings.gpu, options.Integer("gpu", settings.gpu, 0, 1023));
  ASSIGN_OR_RETURN(settings.max_batch, options.Integer("max_batch", settings.max_batch, 1, 1024));
  ASSIGN_OR_RETURN(settings.streams, options.Integer("streams", settings.streams, 1, 8));
  ASSIGN_OR_RETURN(settings.tune, options.Boolean("tune", settings.tune));
  ASSIGN_OR_RETURN(settings.graph_capture,
                   options.Boolean("graph_capture", settings.graph_capture));
  if (kind == cuda::Kind::kCudnn) {
    ASSIGN_OR_RETURN(settings.tf32, options.Boolean("tf32", settings.tf32));
  } else if (kind == cuda::Kind::kCudnnFp16) {
    ASSIGN_OR_RETURN(settings.tensor_cores, ReadChoice(options, "tensor_cores", "on", "off"));
  } else {
    ASSIGN_OR_RETURN(settings.fp16_sums, ReadChoice(options, "accumulate", "fp16", "fp32"));
    ASSIGN_OR_RETURN(settings.winograd, ReadChoice(options, "winograd", "on", "off"));
    ASSIGN_OR_RETURN(settings.tile,
                     options.Integer("tile", settings.tile, -1, cuda::kTileShapes - 1));
  }
  return settings;
}

absl::StatusOr<std::unique_ptr<Backend>> MakeCheckedGpuBackend(const Network& network,
                                                               cuda::Settings settings,
                                                               const Notifier& notify) {
  // Above the rounding of a deep network, and far below what a wrong kernel gives.
  const double tolerance = settings.kind == cuda::Kind::kCudnn && !settings.tf32 ? 0.005 : 0.04;
  ASSIGN_OR_RETURN(const Comparison comparison, ComparisonWithCpu(network));
  for (;;) {
    ASSIGN_OR_RETURN(std::unique_ptr<Backend> backend, cuda::MakeBackend(network, settings));
    ASSIGN_OR_RETURN(const double error,
                     comparison.LargestError(*backend, backend->traits().batch_sizes));
    if (error <= tolerance) return backend;
    const std::string fault = absl::StrFormat("its results differ from the CPU's by %.3g", error);
    if (settings.kind != cuda::Kind::kTensorCore || settings.fp16_sums != Toggle::kAuto)
      return absl::InternalError(fault);
    notify("Trying tensor-core with fp32 sums only, as " + fault);
    settings.fp16_sums = Toggle::kOff;
  }
}

}  // namespace salvo
