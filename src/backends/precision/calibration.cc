#include "backends/precision/calibration.h"

#include <algorithm>
#include <cstring>

#include "backends/startup_cache.h"
#include "base/status_macros.h"
#include "neural/sample_batches.h"

namespace salvo {
namespace {

using graph::TensorId;

// Welford's running mean and variance, and the range, for each channel of some rows.
class RunningStatistics {
 public:
  explicit RunningStatistics(size_t channels)
      : lowest_(channels, INFINITY),
        highest_(channels, -INFINITY),
        mean_(channels),
        squares_(channels) {}

  void Add(std::span<const float> rows) {
    const size_t channels = mean_.size();
    if (channels == 0) return;
    SALVO_ASSERT(rows.size() % channels == 0);
    for (; !rows.empty(); rows = rows.subspan(channels)) {
      const float share = 1 / ++count_;
#pragma omp simd
      for (size_t c = 0; c < channels; ++c) {
        const float x = rows[c], distance = x - mean_[c];
        lowest_[c] = x < lowest_[c] ? x : lowest_[c];
        highest_[c] = x > highest_[c] ? x : highest_[c];
        mean_[c] += share * distance;
        squares_[c] += distance * (x - mean_[c]);
      }
    }
  }

  ChannelStatistics Of(size_t channel, float weight_power = 0) const {
    return {lowest_[channel], highest_[channel], mean_[channel],
            squares_[channel] / std::max(count_, 1.0f), weight_power};
  }

  float MeanVariance() const {
    return std::reduce(squares_.begin(), squares_.end()) /
           (std::max(count_, 1.0f) * static_cast<float>(squares_.size()));
  }

 private:
  std::vector<float> lowest_, highest_, mean_, squares_;
  float count_ = 0;
};

std::vector<ChannelStatistics> WeighInputs(const graph::op::Layer& layer) {
  const auto [outputs, inputs, taps] = layer.product.dimensions;
  std::vector<float> squares(size_t{1} * inputs * taps);
  for (std::span<const float> rest = *layer.product.weights; !rest.empty();
       rest = rest.subspan(squares.size())) {
#pragma omp simd
    for (size_t i = 0; i < squares.size(); ++i) squares[i] += rest[i] * rest[i];
  }
  const size_t together = layer.is_convolution() ? taps : 1;
  std::vector<ChannelStatistics> channels(squares.size() / together);
  for (size_t i = 0; i < squares.size(); ++i) {
    channels[i / together].weight_power += squares[i] / static_cast<float>(outputs);
  }
  return channels;
}

// Covers a node's numbers, and how it is wired.
uint64_t FingerprintOf(const graph::Node& node, uint64_t key) {
  const auto take = [&](const auto& values) {
    key = Fingerprint(std::as_bytes(std::span(values)), key);
  };
  take(node.inputs);
  take(std::array{static_cast<int>(node.operation.index()), node.shape.rows, node.shape.channels});
  if (const auto* parameter = std::get_if<graph::op::Parameter>(&node.operation)) {
    take(*parameter->values);
  } else if (const auto* layer = std::get_if<graph::op::Layer>(&node.operation)) {
    take(std::array{layer->activation});
    std::vector values{layer->product.weights, layer->product.biases};
    if (layer->norm) values.insert(values.end(), {layer->norm->gammas, layer->norm->betas});
    if (const auto& se = layer->excitation) {
      values.insert(values.end(), {se->squeeze.weights, se->squeeze.biases, se->excite.weights,
                                   se->excite.biases});
    }
    for (const graph::Values& some : values) take(*some);
  }
  return key;
}

// The median of the values above zero, or 1 without any.
float Typical(std::span<const ChannelStatistics> channels, float ChannelStatistics::*field) {
  std::vector<float> values;
  for (const ChannelStatistics& channel : channels) {
    if (std::isnormal(channel.*field)) values.push_back(channel.*field);
  }
  if (values.empty()) return 1;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

// Of an output, on average, if the inputs are uncorrelated. It is never zero.
double ProductVariance(const LayerCalibration& layer) {
  double variance = 1e-30;
  for (const ChannelStatistics& input : layer.inputs)
    variance += input.variance * input.weight_power;
  return variance;
}

}  // namespace

// The fourth root minimises the product of the inputs' and the weights' lengths, which the errors
// of both are in proportion to.
std::vector<float> LayerCalibration::SmoothingFactors() const {
  // A channel that was quiet in the sample may not be in play, so none counts for much less than
  // the usual one.
  constexpr float kFloor = 0.1f;
  const float variance = Typical(inputs, &ChannelStatistics::variance);
  const float power = Typical(inputs, &ChannelStatistics::weight_power);
  std::vector<float> factors;
  factors.reserve(inputs.size());
  for (const ChannelStatistics& input : inputs) {
    const float ratio =
        (input.variance / variance + kFloor) / (input.weight_power / power + kFloor);
    factors.push_back(std::sqrt(std::sqrt(ratio)));
  }
  return factors;
}

double LayerCalibration::Int8Noise() const {
  // For normal numbers, with some 36 steps to a standard deviation, in both inputs and weights.
  constexpr double kUsualNoise = 2.0 / (12 * 36 * 36);
  const std::vector<float> factors = SmoothingFactors();
  double variance = 0, power = 0;
  for (size_t c = 0; c < inputs.size(); ++c) {
    variance += inputs[c].variance / (factors[c] * factors[c]);
    power += inputs[c].weight_power * (factors[c] * factors[c]);
  }
  return kUsualNoise * variance * power / static_cast<double>(inputs.size()) /
         ProductVariance(*this);
}

Calibration::Calibration(const graph::Graph& fused, const NetworkTraits& network)
    : outputs_(fused.outputs) {
  constexpr int64_t kAffordable = 16'000'000'000;  // Multiply-adds: half a second on one core.
  constexpr int64_t kWorthRemembering = 200'000'000;
  constexpr uint64_t kRevision = 2;  // Raise it when narrow results change within a version.
  queries_ = SampleQueries(network.input,
                           std::clamp<int64_t>(kAffordable / (network.multiply_adds + 1), 12, 32));
  answers_.resize(queries_.size());
  if (network.multiply_adds >= kWorthRemembering) {
    cache_key_ = kRevision;
    for (const Query& query : queries_) {
      cache_key_ = Fingerprint(std::as_bytes(std::span(query.planes.masks)), *cache_key_);
    }
  }
  for (TensorId id = 0; id < fused.size(); ++id) {
    const graph::Node& node = fused.nodes[id];
    inputs_.push_back(node.inputs);
    if (cache_key_) cache_key_ = FingerprintOf(node, *cache_key_);
    const auto* layer = fused.At<graph::op::Layer>(id);
    if (!layer) continue;
    const bool convolves_planes = layer->is_convolution() && node.inputs[0] == graph::Graph::kInput;
    layers_[id].inputs = convolves_planes ? std::vector<ChannelStatistics>() : WeighInputs(*layer);
    channel_counts_.push_back(node.shape.channels);
  }
  residual_variances_.resize(layers_.size());
}

absl::Status Calibration::Measure(const ObservedRun& exact) {
  const std::string kind = "calibration";
  if (cache_key_) cache_key_ = Fingerprint(std::as_bytes(std::span(exact.name)), *cache_key_);
  if (const auto entry = cache_key_ ? Recall(kind, *cache_key_) : std::nullopt) {
    std::string_view rest = *entry;
    for (const std::span<std::byte> part : Observations()) {
      rest.remove_prefix(rest.copy(reinterpret_cast<char*>(part.data()), part.size()));
    }
  } else {
    RETURN_IF_ERROR(Observe(exact));
    std::vector<std::byte> all;
    for (const auto part : Observations()) all.insert(all.end(), part.begin(), part.end());
    if (cache_key_) Remember(kind, *cache_key_, all);
  }
  EstimateSensitivities();
  return absl::OkStatus();
}

absl::Status Calibration::Observe(const ObservedRun& exact) {
  std::vector<RunningStatistics> inputs, residuals;
  for (const auto& [id, layer] : layers_) {
    residuals.emplace_back(channel_counts_[inputs.size()]);
    inputs.emplace_back(layer.inputs.size());
  }
  const auto observe = [&](int layer, std::span<const float> x, std::span<const float> residual) {
    inputs[layer].Add(x);
    residuals[layer].Add(residual);
  };
  ASSIGN_OR_RETURN(answers_, exact.run(queries_, observe));
  size_t index = 0;
  for (auto& [id, layer] : layers_) {
    for (size_t c = 0; c < layer.inputs.size(); ++c) {
      layer.inputs[c] = inputs[index].Of(c, layer.inputs[c].weight_power);
    }
    residual_variances_[index] = residuals[index].MeanVariance();
    ++index;
  }
  return absl::OkStatus();
}

std::vector<std::span<std::byte>> Calibration::Observations() {
  std::vector parts{std::as_writable_bytes(std::span(answers_)),
                    std::as_writable_bytes(std::span(residual_variances_))};
  for (auto& [id, layer] : layers_)
    parts.push_back(std::as_writable_bytes(std::span(layer.inputs)));
  return parts;
}

// Walks back from the outputs. An operation is taken to pass on an input's relative error as it is,
// except that a product and its residual each count by their share of the sum's variance.
void Calibration::EstimateSensitivities() {
  std::vector<double> policy(inputs_.size()), value(inputs_.size());
  // Later terms of the policy are for a few moves only.
  if (!outputs_.policy.empty()) policy[outputs_.policy[0].tensor] = 1;
  value[outputs_.value] = 1;
  size_t index = layers_.size();
  for (TensorId id = static_cast<TensorId>(inputs_.size()); id-- > 0;) {
    const std::vector<TensorId>& inputs = inputs_[id];
    std::vector<double> shares(inputs.size(), 1 / static_cast<double>(inputs.size()));
    if (const auto found = layers_.find(id); found != layers_.end()) {
      LayerCalibration& layer = found->second;
      const double product = ProductVariance(layer);
      const double share = product / (product + residual_variances_[--index]);
      shares = {share, 1 - share};
      layer.policy_sensitivity = share * policy[id];
      layer.value_sensitivity = share * value[id];
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
      policy[inputs[i]] += shares[i] * policy[id];
      value[inputs[i]] += shares[i] * value[id];
    }
  }
}

}  // namespace salvo
