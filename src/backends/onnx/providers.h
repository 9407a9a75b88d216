// ONNX Runtime's execution providers, one for each kind of hardware, and how each is switched on.
#pragma once

#include <array>
#include <functional>

#include "backends/onnx/runtime.h"

namespace salvo::ort {

// What a provider may need to know of a session.
struct ProviderSetup {
  const Runtime& runtime;
  SessionOptions* session;
  int gpu;
  bool fp16;
  std::string input;  // Its name.
  int smallest_batch;
  int largest_batch;
  // Makes a folder for the compiled forms of this model alone. Providers tell models apart by the
  // names of their tensors, so two networks of one shape would otherwise be taken for each other.
  std::function<std::string()> cache_folder;
};

struct Provider {
  // Says what it runs on, or why it cannot. It is quick, and makes no session.
  absl::StatusOr<std::string> Probe(int gpu) const;
  bool on_gpu() const { return append != nullptr; }

  const char* backend;                           // lc0's name for it.
  const char* name;                              // The runtime's.
  absl::Status (*append)(const ProviderSetup&);  // Null for the processor's, which is always there.
  bool needs_fixed_shapes = false;
};

// Those for GPUs come first, with the makers' own before the general ones.
inline constexpr size_t kProviderCount = 9;
extern const std::array<Provider, kProviderCount> kProviders;

}  // namespace salvo::ort
