// The keys here are those of each provider's page in ONNX Runtime's manual.
#include "backends/onnx/providers.h"

#include <map>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace salvo::ort {
namespace {

using Keys = std::map<std::string, std::string>;

// Calls the function with the keys, their values and their number after the arguments.
absl::Status CallWith(const Runtime& runtime, const Keys& keys, auto function, auto... arguments) {
  std::vector<const char*> names, values;
  for (const auto& [name, value] : keys) {
    names.push_back(name.c_str());
    values.push_back(value.c_str());
  }
  return runtime.Call(function, arguments..., names.data(), values.data(), keys.size());
}

absl::Status AppendByName(const ProviderSetup& setup, const char* name, const Keys& keys) {
  return CallWith(setup.runtime, keys, api::kSessionOptionsAppendExecutionProvider, setup.session,
                  name);
}

template <typename Functions>
absl::Status AppendByOptions(const ProviderSetup& setup, Keys keys) {
  keys["device_id"] = absl::StrCat(setup.gpu);
  ASSIGN_OR_RETURN(const Owned<ProviderOptions> options,
                   setup.runtime.Make(Functions::kRelease, Functions::kCreate));
  RETURN_IF_ERROR(CallWith(setup.runtime, keys, Functions::kUpdate, options.get()));
  return setup.runtime.Call(Functions::kAppend, setup.session, options.get());
}

absl::Status AppendCuda(const ProviderSetup& setup) {
  return AppendByOptions<api::Cuda>(setup, {});
}
absl::Status AppendRocm(const ProviderSetup& setup) {
  return AppendByOptions<api::Rocm>(setup, {});
}

absl::Status AppendTensorRt(const ProviderSetup& setup) {
  // With the range of batches stated, it builds one engine for them all.
  const auto shape = [&](int batch) { return absl::StrCat(setup.input, ":", batch, "x112x8x8"); };
  const std::string folder = setup.cache_folder();
  RETURN_IF_ERROR(AppendByOptions<api::TensorRt>(
      setup, {{"trt_fp16_enable", setup.fp16 ? "1" : "0"},
              {"trt_engine_cache_enable", "1"},
              {"trt_engine_cache_path", folder},
              {"trt_timing_cache_enable", "1"},
              {"trt_profile_min_shapes", shape(setup.smallest_batch)},
              {"trt_profile_opt_shapes", shape(setup.largest_batch)},
              {"trt_profile_max_shapes", shape(setup.largest_batch)}}));
  return AppendCuda(setup);  // For any operator that TensorRT leaves.
}

absl::Status AppendMigraphx(const ProviderSetup& setup) {
  return AppendByName(
      setup, "MIGraphX",
      {{"device_id", absl::StrCat(setup.gpu)}, {"migraphx_model_cache_dir", setup.cache_folder()}});
}

absl::Status AppendOpenVino(const ProviderSetup& setup) {
  return AppendByName(setup, "OpenVINO",
                      {{"device_type", setup.gpu == 0 ? "GPU" : absl::StrCat("GPU.", setup.gpu)},
                       {"cache_dir", setup.cache_folder()}});
}

absl::Status AppendCoreMl(const ProviderSetup& setup) {
  return AppendByName(
      setup, "CoreML",
      {{"ModelFormat", "MLProgram"}, {"ModelCacheDirectory", setup.cache_folder()}});
}

absl::Status AppendDirectMl(const ProviderSetup& setup) {
  Failure* (*append)(SessionOptions*, int gpu) = nullptr;
  RETURN_IF_ERROR(
      setup.runtime.library().Find("OrtSessionOptionsAppendExecutionProvider_DML", append));
  RETURN_IF_ERROR(setup.runtime.Call(api::kDisableMemPattern, setup.session));
  return setup.runtime.Check(append(setup.session, setup.gpu));
}

constexpr char kWebGpu[] = "WebGpuExecutionProvider";

// Null if the provider is built in, when it picks the card itself.
absl::StatusOr<const Device*> WebGpuDevice(const Runtime& runtime, int gpu) {
  std::vector<const Device*> devices{nullptr};
  if (!runtime.WasBuiltWith(kWebGpu)) {
    ASSIGN_OR_RETURN(
        devices,
        runtime.PlugInDevices(kWebGpu, SharedLibrary::FileName("onnxruntime_providers_webgpu")));
  }
  if (gpu < std::ssize(devices)) return devices[gpu];
  return absl::FailedPreconditionError(absl::StrCat("WebGPU sees no GPU ", gpu));
}

absl::Status AppendWebGpu(const ProviderSetup& setup) {
  ASSIGN_OR_RETURN(const Device* const device, WebGpuDevice(setup.runtime, setup.gpu));
  if (!device) return AppendByName(setup, "WebGPU", {});
  return CallWith(setup.runtime, {}, api::kSessionOptionsAppendExecutionProviderV2, setup.session,
                  setup.runtime.environment(), &device, 1);
}

}  // namespace

constexpr std::array<Provider, kProviderCount> kProviders{{
    {"onnx-trt", "TensorrtExecutionProvider", AppendTensorRt},
    {"onnx-cuda", "CUDAExecutionProvider", AppendCuda},
    {"onnx-migraphx", "MIGraphXExecutionProvider", AppendMigraphx, true},
    {"onnx-rocm", "ROCMExecutionProvider", AppendRocm},
    {"onnx-openvino", "OpenVINOExecutionProvider", AppendOpenVino, true},
    {"onnx-coreml", "CoreMLExecutionProvider", AppendCoreMl, true},
    {"onnx-dml", "DmlExecutionProvider", AppendDirectMl, true},
    {"onnx-webgpu", kWebGpu, AppendWebGpu},
    {"onnx-cpu", "CPUExecutionProvider", nullptr},
}};

absl::StatusOr<std::string> Provider::Probe(int gpu) const {
  ASSIGN_OR_RETURN(const Runtime* const runtime, Runtime::Get());
  std::string description = "ONNX Runtime " + runtime->version();
  if (append == AppendWebGpu) {
    RETURN_IF_ERROR(WebGpuDevice(*runtime, gpu).status());
  } else if (!runtime->WasBuiltWith(name)) {
    return absl::FailedPreconditionError(absl::StrCat(description, " was built without ", name));
  }
  return on_gpu() ? absl::StrCat("GPU ", gpu, ", ", description) : description;
}

}  // namespace salvo::ort
