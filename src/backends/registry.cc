#include "backends/registry.h"

#include <algorithm>
#include <deque>
#include <new>
#include <thread>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "backends/cpu/cpu_backend.h"
#include "backends/cuda/cuda_kinds.h"
#include "backends/host/random_backend.h"
#include "backends/host/trivial_backend.h"
#include "backends/reference/reference_backend.h"
#include "backends/wrappers/fallback_backend.h"
#include "backends/wrappers/spread_backend.h"
#include "base/status_macros.h"
#include "base/suggestion.h"

namespace salvo {
namespace {

constexpr const BackendKind* kKinds[] = {
    &cuda::kTensorCoreBackend, &cuda::kCudnnFp16Backend, &cuda::kCudnnBackend, &kCpuBackend,
    &kReferenceBackend,        &kTrivialBackend,         &kRandomBackend};

// Backends to try, best first.
using Kinds = std::deque<const BackendKind*>;

// These leave the choice to the groups in their options, or else to Salvo. All but the first are
// lc0's wrappers.
constexpr const char* kOpenNames = "auto multiplexing demux roundrobin check";
constexpr const char* kBestFirst = "tensor-core cudnn-fp16 cudnn cpu";

// lc0's other names, and the backends to try for each.
constexpr std::pair<const char*, const char*> kAliases[] = {
    {"cuda-auto onnx-cuda onnx-trt onnx-dml onnx-rocm opencl dx12 metal sycl xla", kBestFirst},
    {"cudnn-auto", "cudnn-fp16 cudnn cpu"},
    {"cuda-fp16", "tensor-core cudnn-fp16"},
    {"cuda", "cudnn"},
    {"blas eigen onednn onnx-cpu", "cpu"}};

std::vector<std::string> NamesIn(const char* list) { return absl::StrSplit(list, ' '); }
bool Lists(const char* list, const std::string& name) {
  return std::ranges::count(NamesIn(list), name) > 0;
}

// Empty for an unknown name.
Kinds KindsFor(const std::string& name) {
  if (const BackendKind* kind = FindBackendKind(name)) return {kind};
  std::vector<std::string> names;
  if (Lists(kOpenNames, name)) names = NamesIn(kBestFirst);
  for (const auto& [aliases, backends] : kAliases) {
    if (Lists(aliases, name)) names = NamesIn(backends);
  }
  Kinds kinds(names.size());
  std::ranges::transform(names, kinds.begin(), FindBackendKind);
  return kinds;
}

absl::StatusOr<Kinds> Resolve(std::string name, BackendOptions& options, bool has_network,
                              const Notifier& notify) {
  if (Lists(kOpenNames, name)) {
    if (!KindsFor(options.group()).empty()) name = options.group();
    name = absl::AsciiStrToLower(options.Text("backend", name));
  }
  Kinds kinds = KindsFor(name);
  if (kinds.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("unknown backend '", name, "'", DidYouMean(name, BackendNames())));
  }
  if (!has_network && name == "auto") {
    notify("No network was given; name one with --weights or WeightsFile");
    return Kinds{&kTrivialBackend};
  }
  if (!has_network && kinds.front()->needs_network) {
    return absl::NotFoundError(absl::StrCat(
        "the ", name, " backend needs a network: name one with --weights or WeightsFile"));
  }
  // Whoever names a GPU does not want the processor instead.
  if (options.Has("gpu") && kinds.size() > 1) std::erase(kinds, &kCpuBackend);
  if (kinds.front()->name != name && !Lists(kOpenNames, name)) {
    const auto append = [](std::string* text, const BackendKind* kind) { *text += kind->name; };
    notify(absl::StrCat("Taking lc0's backend '", name, "' to mean ",
                        absl::StrJoin(kinds, ", or else ", append)));
  }
  return kinds;
}

absl::StatusOr<BackendOptions> OptionsOfOneDevice(const std::string& text) {
  ASSIGN_OR_RETURN(std::vector<BackendOptions> groups, BackendOptions::Parse(text));
  if (groups.size() == 1) return std::move(groups[0]);
  return absl::InvalidArgumentError(
      "this takes one device; for training on several, start a rank for each");
}

void WarnOfUnusedKeys(const BackendOptions& options, const std::string& backend,
                      const Notifier& notify) {
  for (const std::string& key : options.unused()) {
    notify(absl::StrCat("Ignoring backend option '", key, "', which ", backend, " does not have",
                        DidYouMean(key, options.asked())));
  }
}

// The backends that could serve one group of options, and what it takes to make them.
struct Candidates {
  // The best of those left that works. Says why it passes any over, once for each reason.
  MadeBackend Next() {
    std::vector<std::string> passed_over;
    for (;;) {
      current = kinds.front();
      kinds.pop_front();
      BackendOptions own = options;
      // Each backend reads the file anew, which spares holding a copy that may never be needed.
      bool network_failed = false;
      const auto load_network = [&] {
        absl::StatusOr<Network> network =
            LoadNetwork(path, {own.Text("policy_head", ""), own.Text("value_head", "")});
        network_failed = !network.ok();
        return network;
      };
      MadeBackend made = current->make({own, cores, load_network, /*checks=*/true, notify});
      // No other backend would fare better with these two.
      if (network_failed || absl::IsInvalidArgument(made.status())) return made;
      const absl::string_view reason = made.status().message();
      if (!made.ok() && !kinds.empty()) {
        if (!passed_over.empty() && absl::EndsWith(passed_over.back(), reason)) continue;
        const bool lacks_gpu =
            current->gpu_api && !current->gpu_api->describe(*GpuApi::IndexIn(own)).ok();
        passed_over.push_back(
            absl::StrCat("Not using ", lacks_gpu ? "a GPU" : current->name, ": ", reason));
        continue;
      }
      for (const std::string& notice : passed_over) {
        if (made.ok() || !absl::EndsWith(notice, reason)) notify(notice);
      }
      if (!made.ok()) {
        return absl::Status(made.status().code(),
                            absl::StrCat("cannot use ", current->name, ": ", reason));
      }
      WarnOfUnusedKeys(own, current->name, notify);
      return made;
    }
  }

  // Makes it a Successor.
  MadeBackend operator()(const absl::Status& failure) {
    if (kinds.empty()) return failure;
    notify(absl::StrCat("Giving up on ", current->name, ": ", failure.message()));
    ASSIGN_OR_RETURN(std::unique_ptr<Backend> backend, Next());
    notify("Using backend " + backend->traits().description);
    return backend;
  }

  Kinds kinds;
  BackendOptions options;
  std::string path;
  int cores;
  Notifier notify;
  const BackendKind* current = nullptr;
};

MadeBackend Load(const BackendRequest& request, const Notifier& notify) {
  const std::string path =
      request.weights == kDiscoverNetwork ? DiscoverNetwork() : request.weights;
  ASSIGN_OR_RETURN(std::vector<BackendOptions> groups, BackendOptions::Parse(request.options));
  // lc0's `check` plays with its first backend, and only compares the second with it.
  if (request.backend == "check") groups.resize(1);

  std::vector<std::unique_ptr<Backend>> devices;
  bool uses_network = false;
  for (BackendOptions& options : groups) {
    ASSIGN_OR_RETURN(const Kinds kinds, Resolve(request.backend, options, !path.empty(), notify));
    uses_network = uses_network || kinds.front()->needs_network;
    Candidates candidates{kinds, std::move(options), path, request.cores(), notify};
    ASSIGN_OR_RETURN(std::unique_ptr<Backend> device, candidates.Next());
    if (!candidates.kinds.empty()) device = WithFallback(std::move(device), candidates);
    devices.push_back(std::move(device));
  }
  ASSIGN_OR_RETURN(std::unique_ptr<Backend> backend, MakeSpreadBackend(std::move(devices)));
  notify(absl::StrCat("Using backend ", backend->traits().description,
                      uses_network ? " with network " + path : ""));
  return backend;
}

}  // namespace

std::span<const BackendKind* const> BackendKinds() { return kKinds; }

const BackendKind* FindBackendKind(std::string_view name) {
  const auto* const found = std::ranges::find(kKinds, name, &BackendKind::name);
  return found == std::end(kKinds) ? nullptr : *found;
}

std::vector<std::string> BackendNames() {
  std::vector<std::string> names = NamesIn(kOpenNames);
  for (const BackendKind* kind : kKinds) names.emplace_back(kind->name);
  for (const auto& [aliases, backends] : kAliases) {
    std::ranges::move(NamesIn(aliases), std::back_inserter(names));
  }
  return names;
}

MadeBackend LoadBackend(const BackendRequest& request, const Notifier& notify) {
  try {
    return Load(request, notify);
  } catch (const std::bad_alloc&) {
    return NetworkError(request.weights, absl::ResourceExhaustedError("out of memory"));
  }
}

MadeBackend MakeUncheckedBackend(const BackendKind& kind, const std::string& options,
                                 Network network, int cores) {
  ASSIGN_OR_RETURN(BackendOptions own, OptionsOfOneDevice(options));
  return kind.make({own, cores, [&] { return std::move(network); }});
}

absl::StatusOr<TrainingDevices> LoadTrainingDevices(const BackendRequest& request,
                                                    TrainingPrecision precision,
                                                    Toggle tensor_cores, const Notifier& notify) {
  ASSIGN_OR_RETURN(BackendOptions options, OptionsOfOneDevice(request.options));
  ASSIGN_OR_RETURN(const Kinds kinds,
                   Resolve(request.backend, options, /*has_network=*/true, notify));
  const BackendKind& best = *kinds.front();
  if (!best.make_training) {
    return absl::InvalidArgumentError(absl::StrCat("the ", best.name, " backend cannot train"));
  }
  const BackendSetup setup{.options = options, .cores = request.cores(), .notify = notify};
  absl::StatusOr<TrainingDevices> devices = best.make_training(setup, {precision, tensor_cores});
  // The backends of a GPU all train alike, so only the processor is left to try.
  if (!devices.ok() && best.gpu_api && !absl::IsInvalidArgument(devices.status())) {
    const std::string reason(devices.status().message());
    if (kinds.back()->gpu_api || tensor_cores == Toggle::kOn) {
      return absl::Status(devices.status().code(), "cannot train on a GPU: " + reason);
    }
    notify("Not training on a GPU: " + reason);
    devices = kinds.back()->make_training(setup, {precision, tensor_cores});
  }
  if (devices.ok()) WarnOfUnusedKeys(options, "training", notify);
  return devices;
}

absl::StatusOr<std::string> DescribeGpu(int index) {
  absl::StatusOr<std::string> name;
  for (const BackendKind* kind : kKinds) {
    if (kind->gpu_api && !name.ok()) name = kind->gpu_api->describe(index);
  }
  return name;
}

void ClaimShareOfMachine(const Cluster& cluster, BackendRequest& request) {
  if (cluster.local_size() == 1) return;
  constexpr int kThreadsForGpu = 2;  // One gathers a batch while the other waits for the card.
  const int cores = static_cast<int>(std::thread::hardware_concurrency()) / cluster.local_size();
  const int share = DescribeGpu(0).ok() ? kThreadsForGpu : cores;
  if (request.threads == 0) request.threads = std::clamp(share, 1, AvailableCores());
  // With more ranks than cards, they are dealt out in turn.
  int gpus = 0;
  while (gpus < cluster.local_size() && DescribeGpu(gpus).ok()) ++gpus;
  if (!absl::StrContains(request.options, "gpu") && gpus > 0) {
    request.options = absl::StrCat("gpu=", cluster.local_rank() % gpus, ",", request.options);
  }
}

}  // namespace salvo
