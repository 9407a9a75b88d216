#pragma once

#include <functional>
#include <vector>

#include "neural/graph.h"
#include "training/program_builder.h"

namespace salvo {

// Takes the gradient of a node's result, and emits the instructions that add to its parameters'
// gradients and give those of its inputs. It holds the tensors that it will need.
using Backward = std::function<std::vector<Buffer>(const Buffer&)>;

struct Computed {
  Buffer result;
  Backward backward;
};

// Whether a node's result depends on any parameter.
std::vector<bool> LearningNodes(const Graph& graph);

// Emits a node's forward instructions. It may overwrite an input that nothing else holds. Unless
// `first_learns`, the backward step may leave out the first input's gradient.
Computed Compute(ProgramBuilder& builder, const Graph& graph, TensorId id,
                 const std::vector<Buffer>& inputs, bool first_learns, const Example* examples);

}  // namespace salvo
