#pragma once

#include <vector>

#include "training/learning/device_arena.h"
#include "training/parameter_layout.h"

namespace salvo {

// The heart of Muon. For each of the layout's matrices in `steps`, the instructions keep the
// singular vectors and make the singular values about equal, at a size like that of AdamW's steps.
std::vector<Instruction> Orthogonalisation(const ParameterLayout& layout, float* steps,
                                           DeviceArena& arena);

}  // namespace salvo
