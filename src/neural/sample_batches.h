// Batches of fixed positions, for timing backends and comparing them.
#pragma once

#include "neural/backend.h"

namespace salvo {

// Positions of every phase of the game. From 34 on they repeat.
std::vector<Query> SampleQueries(const InputFormat& format, size_t count);

// The seconds that the quickest of some batches of that size takes, one at a time.
absl::StatusOr<double> TimeBatch(Backend& backend, int size, int rounds);

}  // namespace salvo
