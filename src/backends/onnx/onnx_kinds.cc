#include "backends/onnx/onnx_kinds.h"

#include "absl/strings/str_format.h"
#include "backends/batch_sizes.h"
#include "backends/comparison.h"
#include "backends/onnx/onnx_backend.h"
#include "base/status_macros.h"

namespace salvo::ort {
namespace {

using onnx::ElementType;

struct Request {
  Settings settings;
  onnx::ExportOptions model = Lc0ExportOptions();
  bool type_is_open = true;
};

// The options and their defaults are lc0's.
absl::Status ReadBatchSizes(BackendOptions& options, Settings& settings) {
  const Provider& provider = *settings.session.provider;
  ASSIGN_OR_RETURN(const int batch,
                   options.Integer("batch", provider.needs_fixed_shapes ? 16 : -1, -1, 1024));
  ASSIGN_OR_RETURN(const int steps,
                   options.Integer("steps", provider.needs_fixed_shapes ? 4 : 1, 1, 64));
  ASSIGN_OR_RETURN(const int most, options.Integer("max_batch", batch > 0 ? 1024 : 256, 1, 1024));
  ASSIGN_OR_RETURN(const int least, options.Integer("min_batch", 1, 1, most));
  std::vector<int>& sizes = settings.batch_sizes;
  settings.session_for_each_size = batch > 0;
  if (batch > 0) {
    for (int step = 1; step <= steps; ++step) sizes.push_back(step * batch);
  } else if (provider.on_gpu() || options.Has("max_batch") || options.Has("min_batch")) {
    // A provider chooses its kernels anew for each shape that it meets, so there must be few.
    sizes = BatchSizesUpTo(most);
  }
  for (int& size : sizes) size = std::clamp(size, least, most);
  sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
  return absl::OkStatus();
}

absl::StatusOr<Request> ReadRequest(const Provider& provider, const BackendSetup& setup) {
  BackendOptions& options = setup.options;
  const bool on_gpu = provider.on_gpu();
  Request request;
  SessionSettings& session = request.settings.session;
  session.provider = &provider;
  ASSIGN_OR_RETURN(session.gpu, on_gpu ? GpuApi::IndexIn(options) : absl::StatusOr<int>(0));
  ASSIGN_OR_RETURN(const int threads, options.Integer("threads", 0, 0, 1024));
  session.threads = threads > 0 ? threads : on_gpu ? 1 : setup.cores;
  ASSIGN_OR_RETURN(const int optimize, options.Integer("optimize", session.optimize, 0, 99));
  session.optimize = std::min(optimize, session.optimize);
  ASSIGN_OR_RETURN(request.settings.tune, options.Boolean("tune", on_gpu));
  RETURN_IF_ERROR(ReadBatchSizes(options, request.settings));

  ASSIGN_OR_RETURN(const bool fp16, options.Boolean("fp16", on_gpu));
  ASSIGN_OR_RETURN(
      const std::string type,
      options.Choice("datatype", {fp16 ? "f16" : "f32", fp16 ? "f32" : "f16", "bf16"}));
  onnx::ExportOptions& model = request.model;
  model.type = type == "f32"   ? ElementType::kFloat
               : type == "f16" ? ElementType::kFloat16
                               : ElementType::kBfloat16;
  request.type_is_open = !options.Has("fp16") && !options.Has("datatype");
  if (model.type == ElementType::kBfloat16) model.opset = onnx::kNewestOpset;
  ASSIGN_OR_RETURN(model.opset,
                   options.Integer("opset", model.opset, onnx::kOldestOpset, onnx::kNewestOpset));
  return request;
}

// Refuses a backend that disagrees with the processor at any of its batch sizes.
MadeBackend MakeChecked(OnnxNetwork network, const Settings& settings,
                        const std::optional<Comparison>& comparison) {
  // Above the rounding of a deep network, and far below what a wrong kernel gives.
  const ElementType type = network.input.type;
  const double tolerance = type == ElementType::kFloat     ? 0.01
                           : type == ElementType::kFloat16 ? 0.04
                                                           : 0.15;
  ASSIGN_OR_RETURN(std::unique_ptr<Backend> backend, MakeBackend(std::move(network), settings));
  if (!comparison) return backend;
  std::vector<int> sizes = backend->traits().batch_sizes;
  if (sizes.empty()) sizes = {1};
  ASSIGN_OR_RETURN(const double error, comparison->LargestError(*backend, sizes));
  if (error <= tolerance) return backend;
  return absl::InternalError(absl::StrFormat("its results differ from the CPU's by %.3g", error));
}

MadeBackend MakeForModel(OnnxNetwork network, Request request, const BackendSetup& setup) {
  if (!request.type_is_open && request.model.type != network.input.type) {
    setup.notify(
        absl::StrFormat("The ONNX model is in %s, and runs as it is", NameOf(network.input.type)));
  }
  Settings processor{{&kProviders.back(), 0, setup.cores}};
  if (const int64_t batch = network.input.batch; batch > 0) {
    if (batch > 2048)
      return absl::InvalidArgumentError("the ONNX model's batch is fixed at over 2048");
    processor.batch_sizes = request.settings.batch_sizes = {static_cast<int>(batch)};
  }
  std::optional<Comparison> comparison;
  if (setup.checks && request.settings.session.provider->on_gpu()) {
    ASSIGN_OR_RETURN(const std::unique_ptr<Backend> oracle, MakeBackend(network, processor));
    ASSIGN_OR_RETURN(comparison, Comparison::With(*oracle));
  }
  return MakeChecked(std::move(network), request.settings, comparison);
}

MadeBackend MakeForNetwork(const Network& network, Request request, const BackendSetup& setup) {
  std::optional<Comparison> comparison;
  if (setup.checks) {
    ASSIGN_OR_RETURN(comparison, Comparison::WithCpu(network));
  }
  const auto attempt = [&]() -> MadeBackend {
    ASSIGN_OR_RETURN(lczero::NetworkFile file, ExportNetwork(network, request.model));
    ASSIGN_OR_RETURN(OnnxNetwork exported, OnnxNetwork::Of(std::move(file)));
    exported.traits = network.traits;
    return MakeChecked(std::move(exported), request.settings, comparison);
  };
  MadeBackend backend = attempt();
  if (backend.ok() || absl::IsFailedPrecondition(backend.status()) || !request.type_is_open ||
      std::exchange(request.model.type, ElementType::kFloat) == ElementType::kFloat) {
    return backend;
  }
  setup.notify(absl::StrFormat("Trying %s in f32, as in f16 %s",
                               request.settings.session.provider->backend,
                               backend.status().message()));
  return attempt();
}

MadeBackend Make(const Provider& provider, const BackendSetup& setup) {
  ASSIGN_OR_RETURN(const Request request, ReadRequest(provider, setup));
  RETURN_IF_ERROR(provider.Probe(request.settings.session.gpu).status());
  if (setup.load_model) {
    ASSIGN_OR_RETURN(OnnxNetwork model, setup.load_model());
    return MakeForModel(std::move(model), request, setup);
  }
  ASSIGN_OR_RETURN(const Network network, setup.load_network());
  return MakeForNetwork(network, request, setup);
}

// None for a provider that the library lacks, so that `selftest` lists only what could run.
BackendModes ModesOf(const Provider& provider) {
  // TF32 is on by default in NVIDIA's providers, and providers may sum in fp16.
  if (!provider.on_gpu()) return {{{"", 0.001}}, {}, {}};
  if (!provider.Probe(0).ok()) return {};
  return {{{"fp16=false", 0.01}, {"fp16=true", 0.03}}, {}, {"fp16"}};
}

template <size_t... kIndex>
auto KindsOf(std::index_sequence<kIndex...> /*indices*/) {
  return std::array{
      BackendKind{.name = kProviders[kIndex].backend,
                  .make = [](const BackendSetup& setup) { return Make(kProviders[kIndex], setup); },
                  .modes = [] { return ModesOf(kProviders[kIndex]); },
                  .probe_runtime = [](int gpu) { return kProviders[kIndex].Probe(gpu); }}...};
}

}  // namespace

std::span<const BackendKind> OnnxBackends() {
  static const auto kinds = KindsOf(std::make_index_sequence<kProviderCount>());
  return kinds;
}

}  // namespace salvo::ort
