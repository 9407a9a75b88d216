// Checks every mode of every backend against `reference`, on generated networks, and times them.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "backends/backend_kind.h"

namespace salvo {

struct SelfTestOptions {
  std::string shape = "10x128";  // Of the network that is timed, or "none".
  std::string backend_options;   // For every mode.
  bool quick = false;            // Leaves out the widest of the checked networks.
  int row = -1;                  // The only one to run, if any.
  bool profiles = false;         // Times that row's mode in detail, instead of checking it.
};

struct SelfTestRow {
  enum Task { kPrimitives, kInference, kTraining };

  // The table's line for it.
  std::string Line(const char* verdict, const std::string& details) const;

  const BackendKind* kind;
  Task task;
  BackendModes::Mode mode;
};

// From the plainest backend to the best. Without its GPU, one row for a backend says enough.
absl::StatusOr<std::vector<SelfTestRow>> SelfTestRows(const SelfTestOptions& options);

// Prints a table line by line. It fails if any check does, but not for one that cannot run here.
absl::Status TestBackends(const SelfTestOptions& options, const Notifier& print);

}  // namespace salvo
