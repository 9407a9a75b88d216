// AlphaZero's body, with lc0's squeeze-excitation: a tower of residual blocks of 3x3 convolutions.
#pragma once

#include "graph/layers.h"
#include "neural/models/network_shape.h"

namespace salvo {

// For the first layer of a new network, on the input planes. The pieces are few and the clock can
// be large, and neither may drown out the rest.
std::span<const float> PlaneBalance();

// A convolution and its batch normalisation, which a stored network may have had folded in.
graph::Tensor ConvNorm(const graph::Scope& scope, graph::Tensor x, int channels,
                       const graph::LinearOptions& options, float noise_scale = 1);

graph::Tensor ResidualTower(const graph::Scope& root, graph::Tensor planes,
                            const NetworkShape& shape, graph::Activation activation);

}  // namespace salvo
