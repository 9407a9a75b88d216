// Makes new networks from a shape and its seed.
#pragma once

#include "neural/models/network.h"
#include "neural/models/network_shape.h"

namespace salvo {

// An untrained network, adapted to training. Its first answers are nearly even.
lczero::NetworkFile NewNetwork(const NetworkShape& shape);

// Random weights, scaled so that the outputs depend on every layer: for tests and timings.
lczero::NetworkFile GenerateNetworkFile(const NetworkShape& shape = {});
Network GenerateNetwork(const NetworkShape& shape = {});

}  // namespace salvo
