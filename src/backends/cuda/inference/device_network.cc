#include "backends/cuda/inference/device_network.h"

#include "graph/fusion.h"
#include "graph/memory_planner.h"

namespace salvo::cuda {

namespace op = graph::op;

constexpr int kInt8Multiple = 16;  // CUTLASS reads this many channels at a time.

absl::Status DeviceNetwork::Upload(const graph::Graph& fused, Convolver& convolver) {
  graph_ = fused;
  multiple_ = convolver.channel_multiple();
  on_demand_ = ComputableOnDemand(graph_);
  steps_.resize(graph_.size());
  if (convolver.half() && multiple_ % kInt8Multiple == 0) FindInt8Readers();
  PlanBuffers();
  for (TensorId id = 0; id < graph_.size() && status_.ok(); ++id) {
    Step& step = steps_[id];
    if (auto* layer = graph_.At<op::Layer>(id)) {
      UploadLayer(*layer, step, id, convolver);
    } else if (const auto* parameter = graph_.At<op::Parameter>(id)) {
      step.weights =
          Keep(UploadAs(/*half=*/false, ChannelsLast(*parameter->values, parameter->dimensions)));
    } else if (graph_.At<op::JoinedAttention>(id)) {
      // The kernel adds the projections' biases itself, which spares a pass over them.
      const TensorId projections = graph_.InputOf(id);
      step.biases = std::exchange(steps_[projections].biases, nullptr);
      if (!step.biases) step.biases = KeepVector(std::vector<float>(Channels(projections)));
    }
  }
  for (const graph::Lookup& term : graph_.outputs.policy) {
    const void* const places = Keep(cuda::Upload(std::as_bytes(std::span(term.places))));
    policy_places_.push_back(static_cast<const int*>(places));
  }
  return status_;
}

absl::Status DeviceNetwork::UploadInt8(TensorId id, const Int8Layer& layer) {
  SALVO_ASSERT(CanTakeInt8(id));
  steps_[id].int8 = {KeepVector(layer.factors), KeepVector(layer.offsets),
                     Keep(cuda::Upload(std::as_bytes(std::span(layer.weights)))),
                     KeepVector(layer.scales), KeepVector(layer.shifts)};
  return status_;
}

// Attention and the epilogues of dense layers can write their result in int8 too. That copy has the
// scales of one reader, so it goes to the widest. Layers with one row gain too little.
void DeviceNetwork::FindInt8Readers() {
  const auto dense = [&](TensorId id) -> const op::Layer* {
    const auto* const layer = graph_.At<op::Layer>(id);
    const bool suits = layer && layer->product.dimensions.taps == 1 && !on_demand_[id] &&
                       graph_.shape(id).rows == kSquares;
    return suits ? layer : nullptr;
  };
  const std::vector<std::vector<TensorId>> readers = graph_.Readers();
  for (TensorId id = 0; id < graph_.size(); ++id) {
    const bool has_epilogue = dense(id) && dense(id)->last_stage != op::Layer::kProduct;
    if (!has_epilogue && !graph_.At<op::JoinedAttention>(id)) continue;
    Step& step = steps_[id];
    step.has_one_reader = readers[id].size() == 1;
    for (const TensorId reader : readers[id]) {
      if (reader == graph_.size() || !dense(reader) || graph_.InputOf(reader) != id) continue;
      if (!step.int8_reader || Channels(reader) > Channels(*step.int8_reader))
        step.int8_reader = reader;
    }
  }
}

// A reshaped tensor has to move only if there is padding.
bool DeviceNetwork::MovesNothing(TensorId id) const {
  const auto is_unpadded = [&](TensorId x) { return Channels(x) == graph_.shape(x).channels; };
  return graph_.At<op::Reshape>(id) && is_unpadded(id) && is_unpadded(graph_.InputOf(id));
}

// The nodes that lead up to an attention's bias, and that its projections do not need: smolgen. Its
// small kernels would leave most of the card idle.
std::vector<graph::TensorId> DeviceNetwork::SideBranchOf(TensorId attention) const {
  if (!graph_.At<op::JoinedAttention>(attention) || graph_.nodes[attention].inputs.size() < 2)
    return {};
  const TensorId bias = graph_.InputOf(attention, 1);
  TensorId last_needed = graph::Graph::kInput;
  for (TensorId id = bias + 1; id < attention; ++id) {
    if (graph_.At<op::JoinedAttention>(id)) return {};
    for (const TensorId input : graph_.nodes[id].inputs) {
      if (input <= bias) last_needed = std::max(last_needed, input);
    }
  }
  std::vector<TensorId> branch;
  for (TensorId id = bias; id > last_needed; --id) {
    const auto* const layer = graph_.At<op::Layer>(id);
    if ((layer && layer->is_convolution()) || graph_.At<op::JoinedAttention>(id)) break;
    branch.push_back(id);
  }
  return branch;
}

void DeviceNetwork::PlanBuffers() {
  // All that a side branch touches must last until it is joined, as if the attention read it.
  graph::Graph lifetimes = graph_;
  std::vector<size_t> sizes(graph_.size());
  for (TensorId id = 0; id < graph_.size(); ++id) {
    for (const TensorId aside : SideBranchOf(id)) {
      steps_[aside].aside = true;
      std::vector<TensorId>& read = lifetimes.nodes[id].inputs;
      read.push_back(aside);
      std::ranges::copy(graph_.nodes[aside].inputs, std::back_inserter(read));
    }
    steps_[id].runs = !graph_.At<op::Parameter>(id) && !on_demand_[id] && !MovesNothing(id);
    if (steps_[id].runs) sizes[id] = size_t{1} * graph_.shape(id).rows * Channels(id);
    if (steps_[id].int8_reader) sizes[id] += sizes[id] / 2;
  }
  graph::MemoryPlanner<int> planner([&](size_t size) {
    buffer_sizes_.push_back(size);
    return static_cast<int>(buffer_sizes_.size()) - 1;
  });
  const std::vector<int> buffers = planner.Place(lifetimes, sizes);
  for (TensorId id = 0; id < graph_.size(); ++id) {
    steps_[id].buffer = MovesNothing(id) ? steps_[graph_.InputOf(id)].buffer : buffers[id];
  }
}

void DeviceNetwork::UploadLayer(op::Layer& layer, Step& step, TensorId id, Convolver& convolver) {
  const auto padded_weights = [&](const op::Layer::Product& product) {
    const auto [outputs, inputs, taps] = product.dimensions;
    std::vector<float> weights = ChannelsLast(*product.weights, product.dimensions, Padded(inputs));
    weights.resize(size_t{1} * Padded(outputs) * taps * Padded(inputs));
    return weights;
  };
  const bool half = convolver.half();
  std::vector<float> biases = *layer.product.biases;
  biases.resize(Channels(id));
  const bool convolves = layer.is_convolution() && step.runs;
  const bool only_multiplies = !convolves && layer.last_stage == op::Layer::kProduct &&
                               std::ranges::count(biases, 0) == Channels(id);
  if (!only_multiplies) step.biases = KeepVector(biases);
  if (convolves) {
    const absl::StatusOr<int> filters =
        convolver.AddFilters(padded_weights(layer.product), biases, Channels(graph_.InputOf(id)));
    status_.Update(filters.status());
    step.filters = filters.value_or(0);
  } else {
    // A whole grid's weights are in another order than the same ones for a flattened grid.
    const void*& matrix = matrices_[{layer.product.weights.get(), layer.product.dimensions.taps}];
    if (!matrix) matrix = Keep(UploadAs(half, padded_weights(layer.product)));
    step.weights = matrix;
  }
  layer.product.weights = nullptr;
  if (layer.norm) {
    step.gammas = KeepVector(*layer.norm->gammas);
    step.betas = KeepVector(*layer.norm->betas);
  }
  if (!layer.excitation) return;
  const auto& [squeeze, activation, excite] = *layer.excitation;
  const int hidden = squeeze.dimensions.outputs;
  const graph::Dimensions by_hidden_unit{2, graph_.shape(id).channels, hidden};
  step.excitation = {.hidden = hidden,
                     .hidden_activation = activation,
                     .squeeze_weights = Keep(UploadAs(half, padded_weights(squeeze))),
                     .squeeze_biases = KeepVector(*squeeze.biases),
                     .excite_weights = Keep(UploadAs(
                         half, ChannelsLast(*excite.weights, by_hidden_unit, Channels(id)))),
                     .excite_biases = KeepVector(*excite.biases, /*groups=*/2)};
}

const void* DeviceNetwork::Keep(absl::StatusOr<DeviceMemory> memory) {
  status_.Update(memory.status());
  return memory.ok() ? memory_.emplace_back(*std::move(memory)).get() : nullptr;
}

const float* DeviceNetwork::KeepVector(std::span<const float> values, int groups) {
  const int size = static_cast<int>(values.size()) / groups;
  const std::vector<float> padded = graph::ChannelsLast(values, {groups, size}, Padded(size));
  return static_cast<const float*>(Keep(UploadAs(/*half=*/false, padded)));
}

}  // namespace salvo::cuda
