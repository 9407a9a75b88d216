// Checks training files, and counts what they hold.
#pragma once

#include <array>
#include <functional>
#include <map>

#include "neural/backend_loader.h"

namespace salvo {

struct DataSummary {
  int64_t files = 0;
  int64_t damaged = 0;
  int64_t games = 0;
  int64_t records = 0;
  double visits = 0;
  std::map<int, int64_t> versions;  // These two count records.
  std::map<int, int64_t> input_formats;
  std::array<int64_t, 3> outcomes{};  // Games won by Black, drawn, and won by White.
};

// Reads every record as training would, and names each damaged file.
absl::StatusOr<DataSummary> SummariseData(const std::vector<std::string>& paths,
                                          const Notifier& notify,
                                          const std::function<void(double done)>& on_progress);

}  // namespace salvo
