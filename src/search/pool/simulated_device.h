// A clock on which batches cost what they would on a GPU, whatever really evaluates them. Matches
// on it weigh a batch's speed against its harm to the search, on any machine and however busy.
#pragma once

#include <algorithm>

#include "neural/backend.h"

namespace salvo {

struct SimulatedDevice {
  // About what the search itself takes. Without it, visits that need no network would never end.
  static constexpr double kVisitMs = 0.002;

  bool is_on() const { return batch_ms > 0 || position_ms > 0; }
  double MillisecondsFor(int positions) const {
    return batch_ms + static_cast<double>(position_ms) * positions;
  }
  // The largest batch that would end in time, which may be 0.
  int PositionsWithin(double ms) const {
    if (ms < MillisecondsFor(1)) return 0;
    return position_ms == 0 ? INT32_MAX
                            : static_cast<int>(std::clamp((ms - batch_ms) / position_ms, 1.0, 1e6));
  }
  // The sizes that the GPU backends would find by timing such a device.
  void SetBatchSizes(BackendTraits& traits) const {
    constexpr int kLargest = 1024;
    // The fixed cost is then a sixteenth, and twice the batch would gain 3%.
    constexpr double kAmortised = 16;
    traits.best_batch = std::clamp(PositionsWithin(kAmortised * batch_ms), 1, kLargest);
    traits.cheap_batch = std::clamp(
        PositionsWithin(BackendTraits::kNearlyAsLong * MillisecondsFor(1)), 1, traits.best_batch);
  }

  float batch_ms = 0;
  float position_ms = 0;
};

}  // namespace salvo
