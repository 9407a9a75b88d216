// Makes the root's node ready for a search, with whatever earlier searches found that still holds.
#pragma once

#include <span>

#include "absl/status/statusor.h"
#include "search/graph/node_store.h"
#include "search/rules/root.h"

namespace salvo {

struct RootVisits {
  int64_t kept = 0;
  int64_t added = 0;
};

// Opens an edge for every move, and puts the root's moves in the edges' order. The evaluation and
// its exact priors are in the order of the move generator. No other thread may use the store.
absl::StatusOr<RootVisits> OpenRootNode(Root& root, NodeStore& store, const Evaluation& evaluation,
                                        std::span<const float> priors);

}  // namespace salvo
