#include "backends/cuda/inference/int8_layer.h"

#include <algorithm>
#include <cmath>

#include "backends/cuda/kernels/kernels.h"

namespace salvo::cuda {
namespace {

// Steps in the proportions of the smoothing factors round least in all. Most channels get those,
// and the few whose range would not then fit get longer ones.
std::vector<float> StepsOfInputs(const LayerCalibration& calibration) {
  constexpr float kHeadroom = 1.25f;  // Beyond the sample's range. Past that, inputs are clamped.
  constexpr double kShareThatFits = 0.75;
  constexpr float kLeastRange = 1e-6f;  // For an input that never varied.
  const std::vector<float> factors = calibration.SmoothingFactors();
  std::vector<float> steps, units;
  for (const ChannelStatistics& input : calibration.inputs) {
    steps.push_back(kHeadroom * std::max(kLeastRange, input.highest - input.lowest) /
                    (2 * kLargestInt8));
    units.push_back(steps.back() / factors[units.size()]);
  }
  const auto unit =
      units.begin() + static_cast<int>(kShareThatFits * static_cast<double>(units.size()));
  std::ranges::nth_element(units, unit);
  for (size_t c = 0; c < steps.size(); ++c) steps[c] = std::max(steps[c], *unit * factors[c]);
  return steps;
}

}  // namespace

Int8Layer Int8Layer::From(const graph::op::Layer::Product& product,
                          const LayerCalibration& calibration, int padded_inputs,
                          int padded_outputs) {
  const size_t inputs = product.dimensions.inputs;
  SALVO_ASSERT(product.dimensions.taps == 1 && calibration.inputs.size() == inputs);
  const std::vector<float> steps = StepsOfInputs(calibration);
  Int8Layer layer{std::vector<float>(padded_inputs), std::vector<float>(padded_inputs),
                  std::vector<int8_t>(size_t{1} * padded_outputs * padded_inputs),
                  std::vector<float>(padded_outputs), std::vector<float>(padded_outputs)};
  std::vector<float> means(inputs), coded_means(inputs);
  for (size_t c = 0; c < inputs; ++c) {
    const ChannelStatistics& input = calibration.inputs[c];
    layer.factors[c] = 1 / steps[c];
    layer.offsets[c] = -(input.lowest + input.highest) / 2 / steps[c];
    means[c] = input.mean;
    coded_means[c] = input.mean * layer.factors[c] + layer.offsets[c];
  }
  for (int output = 0; output < product.dimensions.outputs; ++output) {
    const float* const exact = &(*product.weights)[output * inputs];
    int8_t* const rounded = &layer.weights[size_t{1} * output * padded_inputs];
    float largest = 1e-30f;
#pragma omp simd reduction(max : largest)
    for (size_t c = 0; c < inputs; ++c) largest = std::max(largest, std::abs(exact[c] * steps[c]));
    const float scale = layer.scales[output] = largest / kLargestInt8;
    // The shift makes the result exact for the mean input, so the weights' rounding adds no bias.
    float shift = 0;
#pragma omp simd reduction(+ : shift)
    for (size_t c = 0; c < inputs; ++c) {
      const float weight = exact[c] * steps[c] / scale;
      rounded[c] = static_cast<int8_t>(weight + std::copysign(0.5f, weight));
      shift += exact[c] * means[c] - scale * static_cast<float>(rounded[c]) * coded_means[c];
    }
    layer.shifts[output] = shift;
  }
  return layer;
}

}  // namespace salvo::cuda
