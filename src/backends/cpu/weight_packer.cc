#include "backends/cpu/weight_packer.h"

#include <algorithm>
#include <cmath>

namespace salvo::cpu {
namespace {

// Copies [output][values] to [output / lanes][stride][output % lanes].
void Interleave(const float* from, size_t outputs, size_t values, size_t lanes, size_t stride,
                float* to) {
  constexpr size_t kRun = 16;  // A cache line at a time, as the sources may evict each other.
  for (size_t first = 0; first < outputs; first += lanes) {
    for (size_t start = 0; start < values; start += kRun) {
      const size_t count = std::min(kRun, values - start);
      for (size_t lane = 0; lane < std::min(lanes, outputs - first); ++lane) {
        const float* const source = from + (first + lane) * values + start;
        float* const target = to + first * stride + start * lanes + lane;
        for (size_t at = 0; at < count; ++at) target[at * lanes] = source[at];
      }
    }
  }
}

std::vector<float> Take(graph::Values& shared) {
  // Dead channels can fold into weights so small that their products are subnormal, and slow.
  constexpr float kNegligible = 1e-20f;
  std::vector<float> values = std::move(graph::Writable(shared));
  for (float& value : values) value = std::abs(value) < kNegligible ? 0 : value;
  return values;
}

}  // namespace

PackedLayer WeightPacker::PackLayer(Layer& layer) {
  constexpr int kSmallestNarrowed = 32;  // Narrower numbers would gain a smaller layer nothing.
  Layer::Product& product = layer.product;
  const auto [outputs, inputs, taps] = product.dimensions;
  PackedLayer packed;
  PackedLinear& linear = packed.linear;
  const auto [shared, is_new] = packed_.try_emplace(product.weights.get());
  if (!is_new) {
    linear = shared->second;
    linear.biases = PackVector(product.biases, outputs);
  } else if (layer.is_convolution()) {
    linear = PackFilters(product);
    linear.original = linear.weights;
  } else {
    const bool narrows = std::min(inputs, outputs) >= kSmallestNarrowed;
    linear = PackMatrix(product, narrows ? originals_ : weights_);
    if (narrows) linear.original = linear.weights;
  }
  shared->second = linear;
  if (auto& norm = layer.norm) {
    packed.norm = {PackVector(norm->gammas, outputs), PackVector(norm->betas, outputs),
                   static_cast<size_t>(outputs), norm->epsilon};
  }
  if (auto& excitation = layer.excitation) {
    packed.squeeze = PackMatrix(excitation->squeeze, weights_);
    packed.squeeze_activation = excitation->activation;
    packed.excite = PackMatrix(excitation->excite, weights_, /*groups=*/2);
  }
  return packed;
}

PackedLinear WeightPacker::PackForPlanes(Layer::Product& product) {
  constexpr size_t kValues = kInputPlanes * kTaps;
  const int outputs = product.dimensions.outputs;
  float* const weights = weights_.Allocate(Padded(outputs) * kValues);
  if (weights) {
    std::vector<float> source = Take(product.weights);
    for (auto taps = source.begin(); taps != source.end(); taps += kTaps) {
      std::reverse(taps, taps + kTaps);
    }
    for (size_t first = 0; first < source.size(); first += kValues) {
      for (size_t at = (kHistoryPlanes - kPlanesPerPly) * kTaps; at-- > 0;) {
        source[first + at] += source[first + at + kPlanesPerPly * kTaps];
      }
    }
    Interleave(source.data(), outputs, kValues, kernels_.block, kValues, weights);
  }
  return Describe(product, weights);
}

PackedLinear WeightPacker::PackByOutput(Layer::Product& product) {
  const auto [outputs, inputs, taps] = product.dimensions;
  float* const weights = weights_.Allocate(Padded(inputs) * taps * outputs);
  if (weights) {
    std::ranges::copy(ChannelsLast(Take(product.weights), product.dimensions, Padded(inputs)),
                      weights);
  }
  return Describe(product, weights);
}

PackedLinear WeightPacker::PackMatrix(Layer::Product& product, Arena& arena, int groups) {
  const size_t inputs = product.dimensions.inputs;
  const size_t outputs = product.dimensions.outputs / groups;
  const size_t group_size = Padded(outputs) * Padded(inputs);
  float* const weights = arena.Allocate(groups * group_size);
  if (weights) {
    const std::vector<float> source = Take(product.weights);
    for (int group = 0; group < groups; ++group) {
      Interleave(&source[group * outputs * inputs], outputs, inputs, kernels_.block, Padded(inputs),
                 weights + group * group_size);
    }
  }
  return Describe(product, weights, groups);
}

PackedLinear WeightPacker::PackFilters(Layer::Product& product) {
  const auto [outputs, inputs, taps] = product.dimensions;
  float* const filters = originals_.Allocate(kTaps * Padded(outputs) * Padded(inputs));
  if (filters) {
    Interleave(Take(product.weights).data(), outputs, kTaps * inputs, kernels_.block / 2,
               kTaps * Padded(inputs), filters);
  }
  return Describe(product, filters);
}

const float* WeightPacker::PackVector(graph::Values& values, int size, int groups) {
  float* const vector = weights_.Allocate(groups * Padded(size));
  if (vector)
    std::ranges::copy(graph::ChannelsLast(Take(values), {groups, size}, Padded(size)), vector);
  return vector;
}

PackedLinear WeightPacker::Describe(Layer::Product& product, const float* weights, int groups) {
  const int outputs = product.dimensions.outputs / groups;
  return {weights, PackVector(product.biases, outputs, groups),
          Padded(product.dimensions.inputs) / kernels_.block,
          groups * Padded(outputs) / kernels_.block, &kernels_.arithmetic(Precision::kFp32)};
}

}  // namespace salvo::cpu
