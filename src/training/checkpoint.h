// The file from which a training run resumes.
#pragma once

#include <filesystem>

#include "absl/status/statusor.h"
#include "lczero/network_file.h"
#include "training/measurement.h"

namespace salvo {

// All that a run needs to go on. The tensors have lc0's names and layouts, and the clock in
// hundreds.
struct Checkpoint {
  static constexpr int kVersion = 1;

  std::string origin;  // The flags that the network and the optimiser came from.
  int64_t step = 0;
  float loss_scale = 1;
  int64_t steps_at_scale = 0;
  History history;
  lczero::NetworkFile network;
  lczero::Tensors average;
  lczero::Tensors first_moment;
  lczero::Tensors second_moment;
};

absl::Status WriteCheckpoint(const std::filesystem::path& path, const Checkpoint& checkpoint);
// The errors name the file.
absl::StatusOr<Checkpoint> ReadCheckpoint(const std::filesystem::path& path);

}  // namespace salvo
