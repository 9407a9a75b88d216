// A small transformer that has learnt some chess, to judge narrow arithmetic on. Rounding affects
// it very differently from random weights. tests/networks/README.md has its recipe.
#pragma once

#include "neural/models/network.h"

namespace salvo {

inline Network TrainedTransformer() {
  return LoadNetwork(SALVO_TESTS "/networks/t4x64.pb.gz").value();
}

}  // namespace salvo
