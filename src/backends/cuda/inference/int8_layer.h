// A dense layer in int8. Each input channel has a step and a centre of its own, which the weights
// and the shifts take in, so the product itself is one of plain integers.
#pragma once

#include <cstdint>
#include <vector>

#include "backends/precision/calibration.h"

namespace salvo::cuda {

// Channels beyond the layer's own are padding, and all their numbers are zero.
struct Int8Layer {
  static Int8Layer From(const graph::op::Layer::Product& product,
                        const LayerCalibration& calibration, int padded_inputs, int padded_outputs);

  // An input x becomes x * factor + offset, rounded.
  std::vector<float> factors;
  std::vector<float> offsets;
  std::vector<int8_t> weights;  // [output][input]
  // An output's sum stands for sum * scale + shift, before the layer's bias.
  std::vector<float> scales;
  std::vector<float> shifts;
};

}  // namespace salvo::cuda
