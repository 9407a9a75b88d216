// How much one minibatch may gather. A larger batch is faster, but its visits are chosen without
// each other's results, which costs a small search dearly.
#pragma once

#include <cstdint>

namespace salvo {

struct Quota {
  int leaves = 0;  // Positions for the network.
  int visits = 0;  // Also those that need no network.
  int collisions = 0;
  float stand_in_margin = 0;
  int prefetch_up_to = 0;
};

struct Batching {
  int cheap = 1;  // A batch of this size takes hardly longer than one position.
  int most = 1;
  int concurrent = 1;  // Minibatches that may be away at once.
};

// For a search of that many nodes, without prefetching.
Quota QuotaAfter(int64_t nodes, const Batching& batching);

}  // namespace salvo
