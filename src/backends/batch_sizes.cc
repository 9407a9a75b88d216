#include "backends/batch_sizes.h"

#include <algorithm>
#include <bit>

#include "base/status_macros.h"
#include "neural/sample_batches.h"

namespace salvo {

std::vector<int> BatchSizesUpTo(int largest) {
  std::vector<int> sizes;
  for (int size = 1; size < largest;) {
    sizes.push_back(size);
    const int octave = static_cast<int>(std::bit_floor(static_cast<unsigned>(size)));
    size += size < 16 ? size : octave / (size < 64 ? 2 : 4);
  }
  sizes.push_back(largest);
  return sizes;
}

absl::Status TimeBatchSizes(Backend& backend, int rounds, BackendTraits& traits,
                            double most_seconds) {
  constexpr double kClearlyFaster = 1.03;  // A larger batch weakens the search, so it must be.
  std::vector<int>& sizes = traits.batch_sizes;
  double seconds_for_fewest = 0;
  double best_rate = 0;
  for (size_t i = 0; i < sizes.size(); ++i) {
    ASSIGN_OR_RETURN(const double seconds, TimeBatch(backend, sizes[i], rounds));
    if (i == 0) seconds_for_fewest = seconds;
    if (seconds <= BackendTraits::kNearlyAsLong * seconds_for_fewest) traits.cheap_batch = sizes[i];
    if (sizes[i] / seconds > kClearlyFaster * best_rate) {
      best_rate = sizes[i] / seconds;
      traits.best_batch = sizes[i];
    }
    if (seconds > most_seconds) sizes.resize(i + 1);
  }
  traits.cheap_batch = std::min(traits.cheap_batch, traits.best_batch);
  return absl::OkStatus();
}

}  // namespace salvo
