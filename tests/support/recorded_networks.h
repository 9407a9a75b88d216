// Two generated networks whose outputs in lc0 are recorded in tests/backends/recordings.
#pragma once

#include "lczero/network_writer.h"
#include "neural/models/generated_network.h"

namespace salvo {

// The bytes of the file that lc0 was given: "tower" or "transformer".
inline std::string RecordedNetworkBytes(const std::string& name) {
  constexpr NetworkShape kTowerShape{.blocks = 2, .channels = 24, .summary_channels = 8};
  constexpr NetworkShape kTransformerShape{.blocks = 0,
                                           .channels = 32,
                                           .mish = true,
                                           .encoders = 2,
                                           .head_size = 16,
                                           .ffn_channels = 48,
                                           .smolgen = 16,
                                           .ffn_activation = lczero::LayerActivation::kSquaredRelu,
                                           .summary_channels = 8};
  return lczero::Serialize(GenerateNetworkFile(name == "tower" ? kTowerShape : kTransformerShape));
}

}  // namespace salvo
