#pragma once

#include "backends/cpu/kernels.h"
#include "neural/fusion.h"

namespace salvo::cpu {

// Hands out consecutive parts of some zeroed memory. Without memory, it only counts.
struct Arena {
  float* Allocate(size_t floats) {
    size += floats;
    return memory ? memory + size - floats : nullptr;
  }

  float* memory = nullptr;
  size_t size = 0;
};

// Lays weights out for the kernels, one after another in the order of use, so that reading ahead
// runs from each matrix into the next. Each parameter is freed once it is packed.
class WeightPacker {
 public:
  // `originals` takes the weights that a precision derives its own from.
  WeightPacker(Parameters& parameters, const Kernels& kernels, Arena& weights, Arena& originals)
      : parameters_(parameters), kernels_(kernels), weights_(weights), originals_(originals) {}

  // Weights become panels, and 3x3 filters [out vector][input channel][tap][lane]. Layers with the
  // same weights share them.
  PackedLayer PackLayer(const op::Layer& layer, size_t inputs, size_t outputs);
  // Weights become [out block][plane][tap, in reverse][lane]. A plane of the history also takes in
  // the weights of all that are older, since only its changes will be counted.
  PackedLayer PackInputLayer(const op::Layer& layer, size_t outputs);
  // Weights become [output channel][tap][input channel], for Kernels::element. Biases are optional.
  PackedLinear PackByOutput(const op::Linear& linear, size_t inputs, size_t outputs);
  // Scales and shifts become weights and biases, each as [block][square][lane].
  PackedLinear PackGates(const op::SquareGates& gates, size_t channels);

 private:
  // The outputs are in `groups` equal parts, each padded to whole blocks.
  PackedLinear PackMatrix(const op::Linear& linear, size_t inputs, size_t outputs, Arena& arena,
                          size_t groups = 1);
  PackedLinear PackFilters(const op::Linear& linear, size_t inputs, size_t outputs);
  // Zeros if the name is empty.
  const float* PackVector(const std::string& name, size_t outputs, size_t groups = 1);
  size_t Blocks(size_t channels) const { return (channels + kernels_.block - 1) / kernels_.block; }
  size_t Padded(size_t channels) const { return Blocks(channels) * kernels_.block; }
  std::vector<float> Take(const std::string& name);

  Parameters& parameters_;
  const Kernels& kernels_;
  Arena& weights_;
  Arena& originals_;
  std::map<std::string, PackedLinear> packed_;
};

}  // namespace salvo::cpu
