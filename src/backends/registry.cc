#include "backends/registry.h"

#include <algorithm>
#include <new>
#include <thread>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "backends/cpu/cpu_backend.h"
#include "backends/host/trivial_backend.h"
#include "backends/race.h"
#include "backends/wrappers/fallback_backend.h"
#include "backends/wrappers/spread_backend.h"
#include "base/status_macros.h"
#include "base/suggestion.h"
#include "lczero/gzip_file.h"

namespace salvo {
namespace {

// What is to be done with a backend decides which can serve.
enum class Use { kNoNetwork, kNetwork, kOnnxModel, kTraining };

bool Serves(const BackendKind& kind, Use use, bool is_named, BackendOptions options) {
  const bool is_onnx = kind.probe_runtime != nullptr;
  const bool is_onnx_cpu = kind.name == std::string_view("onnx-cpu");
  if (use == Use::kOnnxModel && is_onnx_cpu) return true;
  if (use == Use::kOnnxModel && !is_onnx) return !kind.needs_network;
  if (!is_onnx) return true;
  if (use == Use::kTraining) return false;
  // Few people have ONNX Runtime, so its absence is not news unless it was asked for.
  return is_named ||
         (!is_onnx_cpu && kind.probe_runtime(GpuApi::IndexIn(options).value_or(0)).ok());
}

absl::StatusOr<BackendChoice> Resolve(std::string name, BackendOptions& options, Use use,
                                      const Notifier& notify) {
  if (IsOpenName(name)) {
    if (!ChoiceFor(options.group()).kinds.empty()) name = options.group();
    name = absl::AsciiStrToLower(options.Text("backend", name));
  }
  BackendChoice choice = ChoiceFor(name);
  auto& kinds = choice.kinds;
  if (kinds.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("unknown backend '", name, "'", DidYouMean(name, BackendNames())));
  }
  if (use == Use::kNoNetwork && name == "auto") {
    notify("No network was given; name one with --weights or WeightsFile");
    return BackendChoice{{&kTrivialBackend}};
  }
  if (use == Use::kNoNetwork && kinds.front()->needs_network) {
    return absl::NotFoundError(absl::StrCat(
        "the ", name, " backend needs a network: name one with --weights or WeightsFile"));
  }
  std::erase_if(kinds, [&](const BackendKind* kind) {
    return !Serves(*kind, use, kind->name == name, options);
  });
  if (kinds.empty()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the ", name, " backend cannot ",
        use == Use::kTraining ? "train" : "run an ONNX model; take auto, or one such as onnx-cpu"));
  }
  // Whoever names a GPU does not want the processor instead.
  if (options.Has("gpu") && kinds.size() > 1) std::erase(kinds, &kCpuBackend);
  if (kinds.front()->name != name && !IsOpenName(name)) {
    const auto append = [](std::string* text, const BackendKind* kind) { *text += kind->name; };
    notify(absl::StrCat("Taking lc0's backend '", name, "' to mean ",
                        absl::StrJoin(kinds, ", or else ", append)));
  }
  return choice;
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
  MadeBackend Make(const BackendKind& kind, BackendOptions& own) {
    // Each backend reads the file anew, which spares holding a copy that may never be needed.
    const auto load_network = [&] {
      absl::StatusOr<Network> network =
          LoadNetwork(path, {own.Text("policy_head", ""), own.Text("value_head", "")});
      network_failed = !network.ok();
      return network;
    };
    BackendSetup setup{own, cores, load_network, /*checks=*/true, notify};
    if (is_model) {
      setup.load_model = [&] {
        absl::StatusOr<OnnxNetwork> model = OnnxNetwork::Load(path);
        network_failed = !model.ok();
        return model;
      };
    }
    return kind.make(setup);
  }

  // Where more than one has a device to run on, puts the fastest first.
  absl::Status PutFastestFirst() {
    constexpr size_t kTellingBytes = 1 << 16;
    BackendOptions own = options;
    ASSIGN_OR_RETURN(const int gpu, GpuApi::IndexIn(own));
    ASSIGN_OR_RETURN(const bool tunes, own.Boolean("tune", true));
    std::error_code is_no_file;
    std::string circumstances = absl::StrCat(ProcessorName(), cores, " ", all_options, " ", gpu,
                                             " ", std::filesystem::file_size(path, is_no_file));
    std::vector<const BackendKind*> contenders;
    for (const BackendKind* kind : kinds) {
      const absl::StatusOr<std::string> device = kind->Device(gpu);
      if (device.ok()) contenders.push_back(kind);
      absl::StrAppend(&circumstances, kind->name, device.value_or(""));
    }
    // A pipe can be read only once.
    if (!tunes || contenders.size() < 2 || (is_no_file && path != kBuiltInNetwork))
      return absl::OkStatus();
    circumstances += lczero::ReadInflated(path, kTellingBytes).value_or("");
    absl::Status hopeless;
    const auto make = [&](const BackendKind& kind) {
      MadeBackend made = Make(kind, own);
      if (network_failed) hopeless = made.status();
      return made;
    };
    const BackendKind* const winner =
        Race(contenders, circumstances, make, [&](const std::string& text) {
          if (hopeless.ok()) notify(text);
        });
    if (winner)
      std::stable_partition(kinds.begin(), kinds.end(), [&](auto* kind) { return kind == winner; });
    return hopeless;
  }

  // The best of those left that works. Says why it passes any over, once for each reason.
  MadeBackend Next() {
    std::vector<std::string> passed_over;
    for (;;) {
      current = kinds.front();
      kinds.pop_front();
      BackendOptions own = options;
      MadeBackend made = Make(*current, own);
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

  std::deque<const BackendKind*> kinds;
  BackendOptions options;
  std::string all_options;  // Of every group, as they were typed.
  std::string path;
  bool is_model;
  int cores;
  Notifier notify;
  const BackendKind* current = nullptr;
  bool network_failed = false;
};

MadeBackend Load(const BackendRequest& request, const Notifier& notify) {
  const std::string path =
      request.weights == kDiscoverNetwork ? DiscoverNetwork() : request.weights;
  ASSIGN_OR_RETURN(std::vector<BackendOptions> groups, BackendOptions::Parse(request.options));
  // lc0's `check` plays with its first backend, and only compares the second with it.
  if (request.backend == "check") groups.resize(1);

  std::vector<std::unique_ptr<Backend>> devices;
  bool uses_network = false;
  const Use use = path.empty()           ? Use::kNoNetwork
                  : HoldsOnnxModel(path) ? Use::kOnnxModel
                                         : Use::kNetwork;
  for (BackendOptions& options : groups) {
    ASSIGN_OR_RETURN(const BackendChoice choice, Resolve(request.backend, options, use, notify));
    uses_network = uses_network || choice.kinds.front()->needs_network;
    Candidates candidates{choice.kinds,           std::move(options), request.options, path,
                          use == Use::kOnnxModel, request.cores(),    notify};
    if (choice.takes_fastest) RETURN_IF_ERROR(candidates.PutFastestFirst());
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
  ASSIGN_OR_RETURN(const BackendChoice choice,
                   Resolve(request.backend, options, Use::kTraining, notify));
  const auto& kinds = choice.kinds;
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
  for (const BackendKind* kind : BackendKinds()) {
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
