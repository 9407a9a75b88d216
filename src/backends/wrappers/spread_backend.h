// Makes one backend of several devices, by sharing out each batch among them.
#pragma once

#include <vector>

#include "neural/backend.h"

namespace salvo {

// How long a device takes for a batch, in seconds.
struct CostModel {
  double Seconds(int positions) const { return positions == 0 ? 0 : fixed + each * positions; }

  double fixed = 0;
  double each = 0;
};

// Shares out positions so that all devices would finish together, given the seconds of work that
// each already has. A device that could not help in time gets none.
void ShareOut(int positions, std::span<const CostModel> costs, std::span<const double> queued,
              std::span<int> shares);

// They must all have the same network. Their costs are timed here. A lone one is returned as it is.
absl::StatusOr<std::unique_ptr<Backend>> MakeSpreadBackend(
    std::vector<std::unique_ptr<Backend>> devices);

}  // namespace salvo
