#include "backends/backend_names.h"

#include <algorithm>

#include "absl/strings/str_split.h"
#include "backends/cpu/cpu_backend.h"
#include "backends/cuda/cuda_kinds.h"
#include "backends/host/random_backend.h"
#include "backends/host/trivial_backend.h"
#include "backends/onnx/onnx_kinds.h"
#include "backends/reference/reference_backend.h"

namespace salvo {
namespace {

// All but the first are lc0's wrappers.
constexpr const char* kOpenNames = "auto multiplexing demux roundrobin check";
// lc0's backends for any card, or for cards that Salvo reaches in other ways.
constexpr const char* kAnyCardNames = "cuda-auto opencl dx12 metal sycl sycl-auto sycl-fp16 xla";

// lc0's other names, and the backends to try for each.
constexpr std::pair<const char*, const char*> kAliases[] = {
    {"onnx-cuda onnx-trt onnx-dml onnx-rocm", "tensor-core cudnn-fp16 cudnn cpu"},
    {"cudnn-auto", "cudnn-fp16 cudnn cpu"},
    {"cuda-fp16", "tensor-core cudnn-fp16"},
    {"cuda", "cudnn"},
    {"blas eigen onednn onnx-cpu", "cpu"}};

std::vector<std::string> NamesIn(const char* list) { return absl::StrSplit(list, ' '); }
bool Lists(const char* list, const std::string& name) {
  return std::ranges::count(NamesIn(list), name) > 0;
}

}  // namespace

std::span<const BackendKind* const> BackendKinds() {
  static const std::vector<const BackendKind*> kinds = [] {
    std::vector all{&cuda::kTensorCoreBackend, &cuda::kCudnnFp16Backend, &cuda::kCudnnBackend};
    for (const BackendKind& kind : ort::OnnxBackends()) all.push_back(&kind);
    all.insert(all.end() - 1, &kCpuBackend);
    all.insert(all.end(), {&kReferenceBackend, &kTrivialBackend, &kRandomBackend});
    return all;
  }();
  return kinds;
}

const BackendKind* FindBackendKind(std::string_view name) {
  const auto found = std::ranges::find(BackendKinds(), name, &BackendKind::name);
  return found == BackendKinds().end() ? nullptr : *found;
}

std::vector<std::string> BackendNames() {
  std::vector<std::string> names = NamesIn(kOpenNames);
  for (const BackendKind* kind : BackendKinds()) names.emplace_back(kind->name);
  std::ranges::move(NamesIn(kAnyCardNames), std::back_inserter(names));
  for (const auto& [aliases, backends] : kAliases) {
    std::ranges::copy_if(NamesIn(aliases), std::back_inserter(names), std::not_fn(FindBackendKind));
  }
  return names;
}

bool IsOpenName(const std::string& name) { return Lists(kOpenNames, name); }

BackendChoice ChoiceFor(const std::string& name) {
  if (IsOpenName(name) || Lists(kAnyCardNames, name)) {
    return {{BackendKinds().begin(), std::ranges::find(BackendKinds(), &kReferenceBackend)}, true};
  }
  BackendChoice choice;
  if (const BackendKind* kind = FindBackendKind(name)) choice.kinds.push_back(kind);
  for (const auto& [aliases, backends] : kAliases) {
    if (!Lists(aliases, name)) continue;
    std::ranges::transform(NamesIn(backends), std::back_inserter(choice.kinds), FindBackendKind);
  }
  return choice;
}

}  // namespace salvo
