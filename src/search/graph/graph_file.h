// Saves the search graph to a file, and loads it again. docs/review.md describes the format.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "search/graph/node_store.h"

namespace salvo {

// Lines that name what a graph's values depend on and its keys do not cover, such as the network.
// A line may end in a remark in parentheses, which need not agree.
using GraphOrigin = std::vector<std::string>;

// Whether there is a graph file at the path. Fails if saving there would replace anything else.
absl::StatusOr<bool> FindGraphFile(const std::string& path);

// Returns the number of nodes. A search may be running: a node's value follows from its own edges,
// so the nodes need not be of one moment.
absl::StatusOr<int64_t> WriteGraphFile(const std::string& path, const GraphOrigin& origin,
                                       NodeStore& store);

struct LoadedNodes {
  int64_t loaded = 0;  // All if they fit. Otherwise the most visited, in half of the memory.
  int64_t in_file = 0;
};

// Replaces the store's nodes, unless the file is damaged or of another origin. Not thread-safe.
absl::StatusOr<LoadedNodes> ReadGraphFile(const std::string& path, const GraphOrigin& origin,
                                          NodeStore& store);

}  // namespace salvo
