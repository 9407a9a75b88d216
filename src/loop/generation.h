// A generation's summary.json, and the loop's report.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "training/measurement.h"

namespace salvo {

// What a finished generation leaves for the next. The measurement's step is its number.
struct Generation {
  Measurement measurement;
  int best = 0;  // The generation whose network plays from here on.
  int64_t training_step = 0;
};

absl::Status WriteGeneration(const std::filesystem::path& path, const Generation& generation);
absl::StatusOr<Generation> ReadGeneration(const std::filesystem::path& path);

// A page that needs no other file.
std::string LoopPage(const std::vector<Generation>& generations);

}  // namespace salvo
