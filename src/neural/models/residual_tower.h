#pragma once

#include "neural/graph_builder.h"

namespace salvo {

// A convolution with its batch normalisation, if it has one.
TensorId Convolve(GraphBuilder& graph, const std::string& scope, TensorId x, int kernel);

// From the input planes to the last residual block. The parameters decide depth and width.
TensorId ResidualTower(GraphBuilder& graph, Activation activation);

}  // namespace salvo
