#include "backends/registry.h"

#include <algorithm>
#include <deque>
#include <new>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "backends/cpu/cpu_backend.h"
#include "backends/cpu/cpu_training.h"
#include "backends/fallback_backend.h"
#include "backends/gpu_backend.h"
#include "backends/random_backend.h"
#include "backends/reference/reference_backend.h"
#include "backends/spread_backend.h"
#include "backends/trivial_backend.h"
#include "base/status_macros.h"
#include "base/suggestion.h"
#include "neural/models/network_discovery.h"
#include "system/machine.h"

namespace salvo {
namespace {

using Made = absl::StatusOr<std::unique_ptr<Backend>>;

// The names that users may give, and the backends to try for each, best first.
struct Alias {
  const char* names;
  const char* backends;  // Null if each name is a backend's own.
};

// lc0's wrappers leave the choice to the groups in their options, as auto does.
constexpr const char* kOpenNames = "auto multiplexing demux roundrobin check";
constexpr const char* kBestFirst = "tensor-core cudnn-fp16 cudnn cpu";

constexpr Alias kAliases[] = {
    {kOpenNames, kBestFirst},
    {"tensor-core cudnn-fp16 cudnn cpu reference trivial random", nullptr},
    {"cuda-auto onnx-cuda onnx-trt onnx-dml onnx-rocm opencl dx12 metal sycl xla", kBestFirst},
    {"cudnn-auto", "cudnn-fp16 cudnn cpu"},
    {"cuda-fp16", "tensor-core cudnn-fp16"},
    {"cuda", "cudnn"},
    {"blas eigen onednn onnx-cpu", "cpu"}};

std::deque<std::string> NamesIn(const char* list) { return absl::StrSplit(list, ' '); }
bool Lists(const char* list, const std::string& name) {
  return std::ranges::count(NamesIn(list), name) > 0;
}

// Empty for an unknown name.
std::deque<std::string> BackendsFor(const std::string& name) {
  for (const Alias& alias : kAliases) {
    if (Lists(alias.names, name))
      return alias.backends ? NamesIn(alias.backends) : std::deque{name};
  }
  return {};
}

bool NeedsNetwork(const std::string& name) { return name != "trivial" && name != "random"; }

std::optional<cuda::Kind> GpuKindOf(const std::string& name) {
  const auto found = std::ranges::find(cuda::kKindNames, name);
  if (found == cuda::kKindNames.end()) return std::nullopt;
  return static_cast<cuda::Kind>(found - cuda::kKindNames.begin());
}

absl::StatusOr<BackendOptions> OptionsOfOneDevice(const std::string& text) {
  ASSIGN_OR_RETURN(std::vector<BackendOptions> groups, BackendOptions::Parse(text));
  if (groups.size() > 1)
    return absl::InvalidArgumentError(
        "this takes one device; for training on several, start a rank for each");
  return std::move(groups[0]);
}

void WarnOfUnusedKeys(const BackendOptions& options, const std::string& backend,
                      const Notifier& notify) {
  for (const std::string& key : options.unused()) {
    notify(absl::StrCat("Ignoring backend option '", key, "', which ", backend, " does not have",
                        DidYouMean(key, options.asked())));
  }
}

// The backends that could serve one group of options, and what it takes to make them.
class Candidates {
 public:
  Candidates(std::deque<std::string> names, BackendOptions options, std::string path, int cores,
             Notifier notify)
      : names_(std::move(names)),
        options_(std::move(options)),
        path_(std::move(path)),
        cores_(cores),
        notify_(std::move(notify)) {}

  bool empty() const { return names_.empty(); }

  // The best of those left that works. Says why it passes any over, once for each reason.
  Made Next() {
    std::vector<std::string> passed_over;
    for (;;) {
      current_ = names_.front();
      names_.pop_front();
      BackendOptions options = options_;
      Made made = Make(options);
      if (network_failed_ || absl::IsInvalidArgument(made.status())) return made;
      const absl::string_view reason = made.status().message();
      if (!made.ok() && !empty()) {
        if (passed_over.empty() || !absl::EndsWith(passed_over.back(), reason)) {
          passed_over.push_back(
              absl::StrCat("Not using ", device_failed_ ? "a GPU" : current_, ": ", reason));
        }
        continue;
      }
      for (const std::string& notice : passed_over) {
        if (made.ok() || !absl::EndsWith(notice, reason)) notify_(notice);
      }
      if (!made.ok())
        return absl::Status(made.status().code(),
                            absl::StrCat("cannot use ", current_, ": ", reason));
      WarnOfUnusedKeys(options, current_, notify_);
      return made;
    }
  }

  Made After(const absl::Status& failure) {
    if (empty()) return failure;
    notify_(absl::StrCat("Giving up on ", current_, ": ", failure.message()));
    ASSIGN_OR_RETURN(std::unique_ptr<Backend> backend, Next());
    notify_("Using backend " + backend->traits().description);
    return backend;
  }

 private:
  Made Make(BackendOptions& options) {
    if (current_ == "trivial") return MakeTrivialBackend();
    if (current_ == "random") return MakeRandomBackend(options);
    if (const std::optional<cuda::Kind> kind = GpuKindOf(current_))
      return MakeForGpu(*kind, options);
    ASSIGN_OR_RETURN(Network network, ReadNetwork(options));
    if (current_ == "reference") return MakeReferenceBackend(std::move(network));
    return MakeCpuBackend(std::move(network), options, cores_);
  }

  Made MakeForGpu(cuda::Kind kind, BackendOptions& options) {
    ASSIGN_OR_RETURN(const cuda::Settings settings, ReadGpuSettings(kind, options));
    const absl::Status device = cuda::DescribeDevice(settings.gpu).status();
    device_failed_ = !device.ok();
    RETURN_IF_ERROR(device);
    ASSIGN_OR_RETURN(const Network network, ReadNetwork(options));
    return MakeCheckedGpuBackend(network, settings, notify_);
  }

  // Each backend reads the file anew, which spares holding a copy for one that may never be needed.
  absl::StatusOr<Network> ReadNetwork(BackendOptions& options) {
    absl::StatusOr<Network> network =
        LoadNetwork(path_, {options.Text("policy_head", ""), options.Text("value_head", "")});
    network_failed_ = !network.ok();
    return network;
  }

  std::deque<std::string> names_;
  BackendOptions options_;
  std::string path_;
  int cores_;
  Notifier notify_;
  std::string current_;
  bool network_failed_ = false;
  bool device_failed_ = false;
};

absl::StatusOr<std::deque<std::string>> Resolve(std::string name, BackendOptions& options,
                                                bool has_network, const Notifier& notify) {
  if (Lists(kOpenNames, name)) {
    name = absl::AsciiStrToLower(
        options.Text("backend", BackendsFor(options.group()).empty() ? name : options.group()));
  }
  std::deque<std::string> names = BackendsFor(name);
  if (names.empty())
    return absl::InvalidArgumentError(
        absl::StrCat("unknown backend '", name, "'", DidYouMean(name, BackendNames())));
  if (!has_network && name == "auto") {
    notify("No network was given; name one with --weights or WeightsFile");
    return BackendsFor("trivial");
  }
  if (!has_network && NeedsNetwork(name)) {
    return absl::NotFoundError(absl::StrCat(
        "the ", name, " backend needs a network: name one with --weights or WeightsFile"));
  }
  // Whoever names a GPU does not want the processor instead.
  if (options.Has("gpu") && names.size() > 1) std::erase(names, "cpu");
  if (names.front() != name && !Lists(kOpenNames, name)) {
    notify(absl::StrCat("Taking lc0's backend '", name, "' to mean ",
                        absl::StrJoin(names, ", or else ")));
  }
  return names;
}

Made Load(const BackendRequest& request, const Notifier& notify) {
  const std::string path =
      request.weights == kDiscoverNetwork ? DiscoverNetwork() : request.weights;
  const int cores = request.cores();
  ASSIGN_OR_RETURN(std::vector<BackendOptions> groups, BackendOptions::Parse(request.options));
  // lc0's `check` plays with its first backend, and only compares the second with it.
  if (request.backend == "check") groups.resize(1);

  std::vector<std::unique_ptr<Backend>> devices;
  bool uses_network = false;
  for (BackendOptions& options : groups) {
    ASSIGN_OR_RETURN(std::deque<std::string> names,
                     Resolve(request.backend, options, !path.empty(), notify));
    uses_network = uses_network || NeedsNetwork(names.front());
    Candidates candidates(std::move(names), std::move(options), path, cores, notify);
    ASSIGN_OR_RETURN(std::unique_ptr<Backend> device, candidates.Next());
    if (!candidates.empty()) {
      device = WithFallback(std::move(device), [candidates](const absl::Status& failure) mutable {
        return candidates.After(failure);
      });
    }
    devices.push_back(std::move(device));
  }
  ASSIGN_OR_RETURN(std::unique_ptr<Backend> backend, devices.size() == 1
                                                         ? Made(std::move(devices[0]))
                                                         : MakeSpreadBackend(std::move(devices)));
  notify(absl::StrCat("Using backend ", backend->traits().description,
                      uses_network ? " with network " + path : ""));
  return backend;
}

}  // namespace

std::vector<std::string> BackendNames() {
  std::vector<std::string> names;
  for (const Alias& alias : kAliases)
    std::ranges::move(NamesIn(alias.names), std::back_inserter(names));
  return names;
}

Made LoadBackend(const BackendRequest& request, const Notifier& notify) {
  try {
    return Load(request, notify);
  } catch (const std::bad_alloc&) {
    return NetworkError(request.weights, absl::ResourceExhaustedError("out of memory"));
  }
}

Made MakeUncheckedBackend(const std::string& name, const std::string& options, Network network,
                          int cores) {
  ASSIGN_OR_RETURN(BackendOptions own, OptionsOfOneDevice(options));
  const std::optional<cuda::Kind> kind = GpuKindOf(name);
  if (!kind) return MakeCpuBackend(std::move(network), own, cores);
  ASSIGN_OR_RETURN(const cuda::Settings settings, ReadGpuSettings(*kind, own));
  return cuda::MakeBackend(std::move(network), settings);
}

absl::StatusOr<TrainingDevices> LoadTrainingDevices(const BackendRequest& request,
                                                    TrainingPrecision precision,
                                                    Toggle tensor_cores, const Notifier& notify) {
  ASSIGN_OR_RETURN(BackendOptions options, OptionsOfOneDevice(request.options));
  ASSIGN_OR_RETURN(const std::deque<std::string> names,
                   Resolve(request.backend, options, /*has_network=*/true, notify));
  TrainingDevices devices;
  if (GpuKindOf(names.front())) {
    ASSIGN_OR_RETURN(const int gpu, options.Integer("gpu", 0, 0, 1023));
    absl::StatusOr<std::unique_ptr<TrainingDevice>> device =
        cuda::MakeTrainingDevice({gpu, precision, tensor_cores});
    if (device.ok()) {
      devices.push_back(*std::move(device));
    } else if (names.back() != "cpu" || tensor_cores == Toggle::kOn) {
      return absl::Status(device.status().code(),
                          absl::StrCat("cannot train on a GPU: ", device.status().message()));
    } else {
      notify(absl::StrCat("Not training on a GPU: ", device.status().message()));
    }
  }
  if (devices.empty()) {
    if (names.back() != "cpu")
      return absl::InvalidArgumentError("the " + names.back() + " backend cannot train");
    if (tensor_cores == Toggle::kOn)
      return absl::InvalidArgumentError("the processor has no tensor cores");
    if (precision != TrainingPrecision::kFp32)
      notify("The processor only imitates 16-bit training, and is faster in fp32");
    ASSIGN_OR_RETURN(devices, MakeCpuTrainingDevices(precision, options, request.cores()));
  }
  WarnOfUnusedKeys(options, "training", notify);
  return devices;
}

}  // namespace salvo
