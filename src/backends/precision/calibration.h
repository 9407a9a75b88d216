// What narrow arithmetic needs to know of a network: the numbers that reach each layer on some
// sample positions, and how much the layer's rounding matters. It takes one pass in fp32, and none
// for a large network that has been seen before. layer_choice.h shows how a backend uses it.
#pragma once

#include <functional>
#include <map>

#include "absl/functional/function_ref.h"
#include "neural/backend.h"

namespace salvo {

// One input channel of a layer, over all the rows of the sample. The sample is small, so a fixed
// scale needs headroom beyond the range, and a clamp.
struct ChannelStatistics {
  float lowest = INFINITY;
  float highest = -INFINITY;
  float mean = 0;
  float variance = 0;
  float weight_power = 0;  // The mean, over the outputs, of its weights' squares.
};

struct LayerCalibration {
  // SmoothQuant's factors (Xiao et al., 2023): divide each input channel by its own, and multiply
  // its weights by it. Large channels then no longer take the steps of a shared scale from the
  // rest.
  std::vector<float> SmoothingFactors() const;
  // Roughly, the variance of the product's error as a share of its own, in smoothed int8.
  double Int8Noise() const;

  // In the order of an output's weights; a 3x3 layer has one for all of a channel's taps. Empty for
  // a convolution of the input planes.
  std::vector<ChannelStatistics> inputs;
  // Estimates of how much of a relative error in the product reaches each output, as variances.
  // They are good for ranking layers, and no more.
  double policy_sensitivity = 0;
  double value_sensitivity = 0;
};

// Gets one position's rows of a layer's input, and of its residual if any, as [row][channel].
// Layers are counted in the fused graph's order, which is the same for any FusionOptions.
using LayerObserver = absl::FunctionRef<void(int layer, std::span<const float> input,
                                             std::span<const float> residual)>;

// A way to evaluate the network in fp32 while watching its layers.
struct ObservedRun {
  std::string name;  // Two with the same name give the same bits.
  std::function<absl::StatusOr<std::vector<Answer>>(std::span<const Query>, LayerObserver)> run;
};

class Calibration {
 public:
  // Reads the weights, and keeps none of them. Measure must follow.
  Calibration(const graph::Graph& fused, const NetworkTraits& network);
  absl::Status Measure(const ObservedRun& exact);

  // The node must be a Layer.
  const LayerCalibration& layer(graph::TensorId id) const { return layers_.at(id); }
  std::span<const Query> queries() const { return queries_; }
  std::span<const Answer> exact_answers() const { return answers_; }
  // Stands for the network and these results. Nothing if it is too small to be worth remembering.
  std::optional<uint64_t> cache_key() const { return cache_key_; }

 private:
  absl::Status Observe(const ObservedRun& exact);
  // The memory that Observe fills.
  std::vector<std::span<std::byte>> Observations();
  void EstimateSensitivities();

  std::vector<std::vector<graph::TensorId>> inputs_;  // Of each node.
  graph::Outputs outputs_;
  std::map<graph::TensorId, LayerCalibration> layers_;
  // For each layer in turn: its outputs, and their residuals' mean variance.
  std::vector<int> channel_counts_;
  std::vector<float> residual_variances_;
  std::vector<Query> queries_;
  std::vector<Answer> answers_;
  std::optional<uint64_t> cache_key_;
};

}  // namespace salvo
