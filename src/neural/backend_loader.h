// How the engine asks for a backend without knowing which exist.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/notifier.h"
#include "neural/backend.h"
#include "neural/models/network_discovery.h"
#include "system/machine.h"

namespace salvo {

// A backend as a user asks for it.
struct BackendRequest {
  friend bool operator==(const BackendRequest&, const BackendRequest&) = default;

  int cores() const { return threads > 0 ? threads : AvailableCores(); }

  std::string weights = kDiscoverNetwork;
  std::string backend = "auto";
  std::string options;
  int threads = 0;  // 0 for every core.
};

using BackendLoader =
    std::function<absl::StatusOr<std::unique_ptr<Backend>>(const BackendRequest&, const Notifier&)>;

}  // namespace salvo
