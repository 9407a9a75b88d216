#pragma once

#include "lczero/network_file.h"
#include "neural/models/generated_network.h"

namespace salvo {

// An untrained network, adapted to training. Its first answers are nearly even.
lczero::NetworkFile NewNetwork(const NetworkShape& shape);

}  // namespace salvo
