#pragma once

#include <cstddef>

#include "neural/learning/training_device.h"

namespace salvo::cpu {

// Carries out an instruction in fp32.
using RunInstruction = void (*)(const Instruction&, float* room);

// The floats of room that any instruction needs, and those that a 3x3 layer needs besides.
inline constexpr size_t kPanelDepth = 256;
inline constexpr size_t kWidestBlock = 32;
inline constexpr size_t kPanelRoom = kPanelDepth * kWidestBlock;

// Winograd's 36 points of the input, the output and the filters, each as a matrix. An odd number of
// cache lines apart, the points do not compete for the same cache sets.
struct PointMatrices {
  static size_t Padded(size_t channels) { return (channels + 15) / 16 * 16; }
  static size_t Apart(size_t floats) { return floats | 16; }

  explicit PointMatrices(const instruction::Layer& layer)
      : input(Apart(4 * layer.boards * Padded(layer.inputs))),
        output(Apart(4 * layer.boards * Padded(layer.outputs))),
        filters(Apart(layer.outputs * Padded(layer.inputs))) {}

  size_t room() const { return 36 * (input + output + filters); }

  size_t input;
  size_t output;
  size_t filters;
};

}  // namespace salvo::cpu
