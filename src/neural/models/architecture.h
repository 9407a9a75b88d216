// Every network that an lc0 file can describe: a body, and heads for the policy, the value and the
// moves left. Its parameters have the names that libs/lczero gives the file's tensors.
#pragma once

#include "graph/layers.h"
#include "neural/encoding/planes.h"
#include "neural/models/network.h"
#include "neural/models/network_shape.h"

namespace salvo {

inline constexpr graph::Shape kInputShape{kSquares, kInputPlanes};

// Follows the file's header and head counts. Its tensors play no part: they are the builder's.
graph::Outputs Lc0Architecture(graph::Builder& builder, const lczero::NetworkFile& file,
                               const NetworkShape& shape_if_new, const HeadChoice& heads = {});

// The two kinds of policy output that come from a row for each square. `planes` has kPolicyPlanes
// channels or more. `pairs` scores each square against each other, and `promotions` has a bonus for
// arriving on a square as a queen, as a rook, as a bishop, and as any of the three.
std::vector<graph::Lookup> PolicyFromPlanes(graph::Tensor planes);
std::vector<graph::Lookup> PolicyFromPairs(graph::Tensor pairs, graph::Tensor promotions);

}  // namespace salvo
