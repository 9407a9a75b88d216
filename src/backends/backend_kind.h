// A row of the table of backends (see registry.cc): all that the rest of Salvo knows of one.
#pragma once

#include <functional>

#include "backends/backend_options.h"
#include "base/notifier.h"
#include "neural/backend.h"
#include "neural/learning/training_device.h"
#include "neural/models/onnx_network.h"

namespace salvo {

using MadeBackend = absl::StatusOr<std::unique_ptr<Backend>>;

// What a backend is made from.
struct BackendSetup {
  // The option `threads`, or else the cores.
  absl::StatusOr<int> Threads() const { return options.Integer("threads", cores, 1, 1024); }

  // The keys that a backend reads are the ones that it has.
  BackendOptions& options;
  int cores = 1;
  // Reading a network is slow, so a backend first makes sure of its options and its device.
  std::function<absl::StatusOr<Network>()> load_network = nullptr;
  // Whether a backend on a GPU must agree with `cpu` before it is used.
  bool checks = false;
  Notifier notify = IgnoreNotice;
  // Set if the file is an ONNX model, which has no Network.
  std::function<absl::StatusOr<OnnxNetwork>()> load_model = nullptr;
};

struct TrainingSettings {
  TrainingPrecision precision = TrainingPrecision::kFp32;
  Toggle tensor_cores = Toggle::kAuto;  // For fp32 they mean TF32, which kAuto does not take.
};

// The ways to run a backend that `selftest` checks and the reference benchmark times.
struct BackendModes {
  // The networks for which a mode differs from the others.
  enum Subject { kAll, kTowers, kTransformers };

  struct Mode {
    std::string options;
    double tolerance;  // Of its error against `reference`.
    bool timed = true;
    // For training, in which the label is shown in place of the options.
    std::string label = {};
    TrainingSettings settings = {};
    Subject subject = kAll;
  };

  std::vector<Mode> inference;
  std::vector<Mode> training;
  // The benchmark times each of these, as the option `precision`.
  std::vector<std::string> precisions;
};

// An interface to graphics cards, which several backends may share.
struct GpuApi {
  // The option `gpu`.
  static absl::StatusOr<int> IndexIn(BackendOptions& options) {
    return options.Integer("gpu", 0, 0, 1023);
  }

  const char* name;
  // The card's name, or why there is none.
  absl::StatusOr<std::string> (*describe)(int gpu);
  // Tries whatever special instructions the kernels rely on, and says what it tried them on.
  absl::StatusOr<std::string> (*check_primitives)(int gpu);
};

// From any of the functions, Unimplemented and FailedPrecondition mean that this machine cannot
// offer what was asked, and InvalidArgument that the options are wrong.
struct BackendKind {
  // What it would run on, or why it cannot run. It is quick. Empty for the processor.
  absl::StatusOr<std::string> Device(int gpu) const {
    return gpu_api ? gpu_api->describe(gpu) : probe_runtime ? probe_runtime(gpu) : std::string();
  }

  const char* name;
  MadeBackend (*make)(const BackendSetup&);
  // Null if it cannot train.
  absl::StatusOr<TrainingDevices> (*make_training)(const BackendSetup&,
                                                   const TrainingSettings&) = nullptr;
  BackendModes (*modes)() = [] { return BackendModes(); };
  const GpuApi* gpu_api = nullptr;  // Null unless it drives a card itself.
  bool needs_network = true;
  // Set if it goes through ONNX Runtime, and so can run ONNX models too.
  absl::StatusOr<std::string> (*probe_runtime)(int gpu) = nullptr;
};

}  // namespace salvo
