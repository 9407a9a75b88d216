#include "neural/evaluation.h"

#include <cmath>
#include <cstring>

namespace salvo {
namespace {

// Of a prior's logarithm. 255 such steps reach down to a probability of 3 in a million.
constexpr float kStepsPerUnit = 20;

// Vectors of four, which every processor has.
using Floats = float __attribute__((vector_size(16)));
using Ints = int __attribute__((vector_size(16)));
using Bytes = uint8_t __attribute__((vector_size(4)));

Ints NearestSteps(Floats steps) {
  return __builtin_convertvector(steps < 255 ? steps + 0.5f : 255, Ints);
}

// The logits after the last whole vector, padded with ones that have no chance.
Floats LastLogits(std::span<const float> logits) {
  const auto at = [logits](size_t lane) {
    const size_t index = logits.size() / 4 * 4 + lane;
    const float logit = logits[std::min(index, logits.size() - 1)];
    return index < logits.size() ? logit : -INFINITY;
  };
  return Floats{at(0), at(1), at(2), -INFINITY};
}

}  // namespace

const std::array<float, 256> kProbabilityOfPrior = [] {
  std::array<float, 256> table{};
  for (int step = 0; step < 256; ++step) {
    table[step] = std::exp(static_cast<float>(-step) / kStepsPerUnit);
  }
  return table;
}();

void QuantisePriors(std::span<const float> logits, float temperature, Prior* priors) {
  const size_t whole = logits.size() / 4;
  std::array<Floats, kMaxMoves / 4 + 1> vectors;
  Floats tops = vectors[whole] = LastLogits(logits);
  for (size_t i = 0; i < whole; ++i) {
    std::memcpy(&vectors[i], &logits[4 * i], sizeof(Floats));
    tops = vectors[i] > tops ? vectors[i] : tops;
  }
  const float top = std::max({tops[0], tops[1], tops[2], tops[3]});
  // The table is as precise as the result needs, and spares an exponential for each move.
  Floats sums{};
  for (size_t i = 0; i <= whole; ++i) {
    vectors[i] = (top - vectors[i]) * (kStepsPerUnit / temperature);
    const Ints steps = NearestSteps(vectors[i]);
    const auto& table = kProbabilityOfPrior;
    sums += Floats{table[steps[0]], table[steps[1]], table[steps[2]], table[steps[3]]};
  }
  const float offset = kStepsPerUnit * std::log(sums[0] + sums[1] + sums[2] + sums[3]);
  std::array<Bytes, vectors.size()> bytes;
  for (size_t i = 0; i <= whole; ++i)
    bytes[i] = __builtin_convertvector(NearestSteps(vectors[i] + offset), Bytes);
  std::memcpy(priors, bytes.data(), logits.size());
}

void ExactPriors(std::span<const float> logits, float temperature, float* priors) {
  const float top = *std::max_element(logits.begin(), logits.end());
  float sum = 0;
  for (size_t i = 0; i < logits.size(); ++i) {
    sum += priors[i] = std::exp((logits[i] - top) / temperature);
  }
  for (size_t i = 0; i < logits.size(); ++i) priors[i] /= sum;
}

}  // namespace salvo
