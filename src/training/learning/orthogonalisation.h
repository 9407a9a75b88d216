// The heart of the Muon optimiser: it makes each weight matrix's step nearly orthogonal.
#pragma once

#include "graph/training/parameter_layout.h"
#include "training/learning/device_arena.h"

namespace salvo {

// True for the weights of linear operations, but for those with few inputs or outputs.
bool IsOrthogonalised(const graph::op::Parameter& parameter);

// For each such matrix in `steps`, the instructions keep the singular vectors and make the singular
// values about equal, at a size like that of AdamW's steps.
std::vector<graph::Instruction> Orthogonalisation(const graph::ParameterLayout& layout,
                                                  float* steps, DeviceArena& arena);

}  // namespace salvo
