// The working memory of the processor's kernels for training.
#pragma once

#include "backends/cpu/kernels/kernels.h"

namespace salvo::cpu {

// A product packs a panel that fits the first-level cache.
inline constexpr size_t kPanelDepth = 256;
inline constexpr size_t kWidestBlock = 32;
inline constexpr size_t kPanelSize = kPanelDepth * kWidestBlock;

// Winograd's 36 points of the input, the output and the filters, each as a matrix. An odd number of
// cache lines apart, the points do not compete for the same cache sets.
struct PointMatrices {
  static size_t Padded(size_t channels) { return (channels + 15) / 16 * 16; }
  static size_t Apart(size_t floats) { return floats | 16; }

  explicit PointMatrices(const graph::instruction::Convolution& layer)
      : input(Apart(kTiles * layer.positions * Padded(layer.inputs))),
        output(Apart(kTiles * layer.positions * Padded(layer.outputs))),
        filters(Apart(layer.outputs * Padded(layer.inputs))) {}

  size_t size() const { return kPoints * (input + output + filters); }

  size_t input;  // From one point's matrix to the next's.
  size_t output;
  size_t filters;
};

}  // namespace salvo::cpu
