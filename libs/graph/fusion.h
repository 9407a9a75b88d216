// The pass that prepares a graph for the fast backends.
#pragma once

#include "graph/graph.h"

namespace graph {

// What a backend's kernels can take.
struct FusionOptions {
  // Attention heads are padded with zeros to a multiple of this many channels.
  int head_multiple = 1;
  // Whether a Layer can make one row from the whole grid, with a tap for each cell. That spares
  // flattening the grid first.
  bool reads_whole_grid = false;
};

// Turns each Linear into a Layer, which takes in whatever it can of the operations that alone read
// its result, and each Attention into a JoinedAttention. All else stays as it is, so fusion decides
// only how fast a graph runs. The result cannot be trained.
Graph Fuse(Graph plain, const FusionOptions& options);

// For each node, whether only the outputs read it, and any one of its elements can be had from a
// few dot products. A backend may then compute just the elements that are asked for.
std::vector<bool> ComputableOnDemand(const Graph& fused);

}  // namespace graph
