// The batch sizes that a card is prepared for, and which of them pay.
#pragma once

#include <limits>
#include <vector>

#include "neural/backend.h"

namespace salvo {

// Each size costs some tuning. They double up to 16, and then come two to an octave, and four from
// 64 on, where padding thus wastes under a quarter.
std::vector<int> BatchSizesUpTo(int largest);

// Times the batch sizes in `traits`, which are the backend's own, and sets its best and its cheap
// batch. That also lets the backend prepare each, so that no search has to. Once a batch takes more
// than `most_seconds`, larger sizes are dropped.
absl::Status TimeBatchSizes(Backend& backend, int rounds, BackendTraits& traits,
                            double most_seconds = std::numeric_limits<double>::infinity());

}  // namespace salvo
