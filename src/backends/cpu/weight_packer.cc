#include "backends/cpu/weight_packer.h"

#include <algorithm>
#include <cmath>

namespace salvo::cpu {
namespace {

constexpr size_t kTaps = 9;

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

}  // namespace

PackedLayer WeightPacker::PackLayer(const op::Layer& layer, size_t inputs, size_t outputs) {
  PackedLayer packed;
  const auto [shared, is_new] = packed_.try_emplace(layer.linear.weights);
  if (is_new && layer.linear.kernel == 3) {
    shared->second = PackFilters(layer.linear, inputs, outputs);
  } else if (is_new) {
    // Narrower numbers would gain a small layer nothing.
    const bool large = inputs >= 32 && outputs >= 32;
    shared->second = PackMatrix(layer.linear, inputs, outputs, large ? originals_ : weights_);
    if (large) shared->second.original = shared->second.weights;
  }
  packed.linear = shared->second;
  if (const auto& norm = layer.norm) {
    packed.norm = {PackVector(norm->gammas, outputs), PackVector(norm->betas, outputs), outputs,
                   norm->epsilon};
  }
  packed.activation = layer.activation;
  if (const auto& excitation = layer.excitation) {
    packed.squeeze = PackMatrix(excitation->squeeze, outputs, excitation->hidden, weights_);
    packed.squeeze_activation = excitation->activation;
    packed.excite =
        PackMatrix(excitation->excite, excitation->hidden, outputs, weights_, /*groups=*/2);
  }
  return packed;
}

PackedLayer WeightPacker::PackInputLayer(const op::Layer& layer, size_t outputs) {
  constexpr size_t kValues = kInputPlanes * kTaps;
  float* const weights = weights_.Allocate(Padded(outputs) * kValues);
  if (weights) {
    std::vector<float> source = Take(layer.linear.weights);
    for (auto taps = source.begin(); taps != source.end(); taps += kTaps)
      std::reverse(taps, taps + kTaps);
    for (size_t first = 0; first < source.size(); first += kValues) {
      for (size_t at = (kHistoryPlanes - kPlanesPerPly) * kTaps; at-- > 0;) {
        source[first + at] += source[first + at + kPlanesPerPly * kTaps];
      }
    }
    Interleave(source.data(), outputs, kValues, kernels_.block, kValues, weights);
  }
  PackedLayer packed;
  packed.linear = {weights, PackVector(layer.linear.biases, outputs), 0, Blocks(outputs)};
  packed.activation = layer.activation;
  return packed;
}

PackedLinear WeightPacker::PackByOutput(const op::Linear& linear, size_t inputs, size_t outputs) {
  const size_t taps = linear.kernel == 3 ? kTaps : 1;
  float* const weights = weights_.Allocate(outputs * taps * Padded(inputs));
  if (weights) {
    const std::vector<float> source = Take(linear.weights);
    for (size_t out = 0, at = 0; out < outputs; ++out) {
      for (size_t in = 0; in < inputs; ++in) {
        for (size_t tap = 0; tap < taps; ++tap) {
          weights[(out * taps + tap) * Padded(inputs) + in] = source[at++];
        }
      }
    }
  }
  return {weights, PackVector(linear.biases, outputs), Blocks(inputs), Blocks(outputs)};
}

PackedLinear WeightPacker::PackMatrix(const op::Linear& linear, size_t inputs, size_t outputs,
                                      Arena& arena, size_t groups) {
  const size_t group_size = Padded(outputs) * Padded(inputs);
  float* const weights = arena.Allocate(groups * group_size);
  if (weights) {
    const std::vector<float> source = Take(linear.weights);
    for (size_t group = 0; group < groups; ++group) {
      Interleave(&source[group * outputs * inputs], outputs, inputs, kernels_.block, Padded(inputs),
                 weights + group * group_size);
    }
  }
  return {weights, PackVector(linear.biases, outputs, groups), Blocks(inputs),
          groups * Blocks(outputs), &kernels_.arithmetic(Precision::kFp32)};
}

PackedLinear WeightPacker::PackFilters(const op::Linear& linear, size_t inputs, size_t outputs) {
  float* const filters = originals_.Allocate(kTaps * Padded(outputs) * Padded(inputs));
  if (filters) {
    Interleave(Take(linear.weights).data(), outputs, kTaps * inputs, kernels_.block / 2,
               kTaps * Padded(inputs), filters);
  }
  return {nullptr,         PackVector(linear.biases, outputs),     Blocks(inputs),
          Blocks(outputs), &kernels_.arithmetic(Precision::kFp32), filters};
}

PackedLinear WeightPacker::PackGates(const op::SquareGates& gates, size_t channels) {
  const auto pack = [&](const std::string& name) {
    float* const values = weights_.Allocate(Padded(channels) * kSquares);
    if (values) Interleave(Take(name).data(), channels, kSquares, kernels_.block, kSquares, values);
    return values;
  };
  return {pack(gates.scales), pack(gates.shifts), 0, Blocks(channels)};
}

const float* WeightPacker::PackVector(const std::string& name, size_t outputs, size_t groups) {
  float* const biases = weights_.Allocate(groups * Padded(outputs));
  if (!biases || name.empty()) return biases;
  const std::vector<float> source = Take(name);
  for (size_t group = 0; group < groups; ++group) {
    std::copy_n(&source[group * outputs], outputs, biases + group * Padded(outputs));
  }
  return biases;
}

std::vector<float> WeightPacker::Take(const std::string& name) {
  std::vector<float> values = std::move(parameters_.extract(name).mapped());
  // Dead channels can fold into weights so small that their products are subnormal, and slow.
  for (float& value : values) value = std::abs(value) < 1e-20f ? 0 : value;
  return values;
}

}  // namespace salvo::cpu
