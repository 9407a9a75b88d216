#pragma once

#include <optional>
#include <variant>

#include "absl/status/statusor.h"
#include "neural/graph.h"

namespace salvo {
namespace op {

// A linear operation with all that a kernel can do to its result before storing it. In order:
// squeeze-excitation, adding the node's second input if it has one, the activation, and the norm.
struct Layer {
  struct Excitation {
    Linear squeeze;
    int hidden = 0;
    Activation activation = Activation::kNone;
    Linear excite;
  };

  Linear linear;
  std::optional<Excitation> excitation;  // Only after a 3x3 kernel.
  Activation activation = Activation::kNone;
  std::optional<LayerNorm> norm = std::nullopt;  // Only after a 1x1 kernel.
};

// Attention whose first input holds all the queries, already scaled, then the keys, then the
// values. A second input is the bias.
struct JoinedAttention {
  int heads = 1;
  int head_size = 1;
};

}  // namespace op

// A network as the fast backends run it, one kernel a node.
using FusedGraph =
    BasicGraph<std::variant<op::Input, op::Constant, op::Layer, op::SquareGates, op::Flatten,
                            op::Reshape, op::Join, op::JoinedAttention, op::PairLogits>>;

// Batch normalisation and constant factors are folded into `parameters`, after which they no longer
// suit `graph`. Attention heads are padded with zeros to a multiple of `head_multiple` channels.
absl::StatusOr<FusedGraph> Fuse(const Graph& graph, Parameters& parameters, int head_multiple = 1);

}  // namespace salvo
