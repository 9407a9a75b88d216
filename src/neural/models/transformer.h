// lc0's transformer body: post-norm encoders over the 64 squares, with DeepNorm and smolgen.
#pragma once

#include "graph/layers.h"
#include "neural/models/network_shape.h"

namespace salvo {

// What a stack of encoders has in common, beyond the sizes of its tensors.
struct EncoderStyle {
  int heads = 0;
  graph::Activation ffn_activation = graph::Activation::kNone;
  graph::Activation smolgen_activation = graph::Activation::kNone;
  float branch_scale = 1;  // DeepNorm's factor for what each layer adds.
  float epsilon = 1e-6f;   // Of the layer norms. lc0's files leave it implied.
};

// Applies "scope/0", "scope/1" and so on, of which a new network has shape.encoders.
graph::Tensor Encoders(const graph::Scope& scope, graph::Tensor x, const NetworkShape& shape,
                       const EncoderStyle& style);

// From the input planes to the last encoder. Sets the style's scale and epsilon itself.
graph::Tensor Transformer(const graph::Scope& root, graph::Tensor planes, const NetworkShape& shape,
                          graph::Activation activation, bool dense_embedding, EncoderStyle style);

}  // namespace salvo
