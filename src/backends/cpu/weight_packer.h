// Lays weights out for the kernels, one after another in the order of use, so that reading ahead
// runs from each matrix into the next.
#pragma once

#include "backends/cpu/kernels/kernels.h"
#include "graph/graph.h"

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

// When the arenas have memory, it lets go of each layer's own values once they are packed.
class WeightPacker {
 public:
  using Layer = graph::op::Layer;

  // `originals` takes the weights that a precision derives its own from.
  WeightPacker(const Kernels& kernels, Arena& weights, Arena& originals)
      : kernels_(kernels), weights_(weights), originals_(originals) {}

  // Weights become panels, and 3x3 filters [out vector][input channel][tap][lane]. Layers with the
  // same weights share them.
  PackedLayer PackLayer(Layer& layer);
  // Weights become [out block][plane][tap, in reverse][lane]. A plane of the history also takes in
  // the weights of all that are older, since only its changes will be counted.
  PackedLinear PackForPlanes(Layer::Product& product);
  // Weights become [output channel][tap][input channel], for computing single elements.
  PackedLinear PackByOutput(Layer::Product& product);

 private:
  // The outputs are in `groups` equal parts, each padded to whole blocks.
  PackedLinear PackMatrix(Layer::Product& product, Arena& arena, int groups = 1);
  PackedLinear PackFilters(Layer::Product& product);
  const float* PackVector(graph::Values& values, int size, int groups = 1);
  // Packs the biases, to go with these weights.
  PackedLinear Describe(Layer::Product& product, const float* weights, int groups = 1);
  size_t Padded(size_t channels) const { return kernels_.Padded(channels); }

  const Kernels& kernels_;
  Arena& weights_;
  Arena& originals_;
  std::map<const void*, PackedLinear> packed_;  // By the values that they came from.
};

}  // namespace salvo::cpu
