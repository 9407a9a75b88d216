// Checks every mode of every backend against `reference`, on generated networks, and times them.
#pragma once

#include "absl/status/status.h"
#include "base/notifier.h"

namespace salvo {

struct SelfTestOptions {
  std::string shape = "10x128";  // Of the network that is timed, or "none".
  std::string backend_options;   // For every mode.
  bool quick = false;            // Leaves out the widest of the checked networks.
};

// Prints a table line by line. It fails if any check does, but not for one that cannot run here.
absl::Status TestBackends(const SelfTestOptions& options, const Notifier& print);

}  // namespace salvo
