#pragma once

#include "neural/graph_builder.h"

namespace salvo {

// What a stack of encoders has in common, beyond the sizes of its tensors.
struct EncoderStyle {
  int heads = 0;
  Activation ffn_activation = Activation::kNone;
  Activation smolgen_activation = Activation::kNone;
  float branch_scale = 1;  // DeepNorm's factor for what each layer adds.
  float epsilon = 1e-6f;
};

// Applies "scope/0", "scope/1" and so on.
TensorId Encoders(GraphBuilder& graph, const std::string& scope, TensorId x,
                  const EncoderStyle& style);

// From the input planes to the last encoder. Sets the style's scale and epsilon itself.
TensorId Transformer(GraphBuilder& graph, Activation activation, bool dense_embedding,
                     EncoderStyle style);

}  // namespace salvo
