#include "graph/training/parameter_layout.h"

#include <algorithm>

namespace graph {

ParameterLayout::ParameterLayout(const Graph& graph) {
  constexpr size_t kAlignment = 16;  // A cache line.
  for (TensorId id = 0; id < graph.size(); ++id) {
    size_t size = 0;
    if (const auto* parameter = graph.At<op::Parameter>(id)) {
      entries_.push_back({*parameter, starts_.back()});
      if (parameter->is_learnt()) entries_.back().values = nullptr;
      size = (parameter->dimensions.size() + kAlignment - 1) / kAlignment * kAlignment;
      if (parameter->role == Role::kConstant) constants_ += size;
    }
    starts_.push_back(starts_.back() + size);
  }
}

std::vector<float> ParameterLayout::Flatten(const Parameters& tensors) const {
  std::vector<float> array(size());
  for (const Entry& entry : entries_) {
    const auto tensor = tensors.find(entry.name);
    if (tensor == tensors.end() || tensor->second.size() != entry.dimensions.size()) continue;
    std::ranges::copy(ChannelsLast(tensor->second, entry.dimensions), &array[entry.offset]);
  }
  return array;
}

void ParameterLayout::AddFixedValues(std::span<float> array) const {
  for (const Entry& entry : entries_) {
    if (entry.is_learnt()) continue;
    std::ranges::copy(ChannelsLast(*entry.values, entry.dimensions), &array[entry.offset]);
  }
}

void ParameterLayout::Unflatten(std::span<const float> array, Parameters& tensors) const {
  for (const Entry& entry : entries_) {
    if (!entry.is_learnt()) continue;
    // Swapping the last two dimensions again restores the stored order.
    const auto [outputs, inputs, taps] = entry.dimensions;
    tensors[entry.name] =
        ChannelsLast(array.subspan(entry.offset, entry.dimensions.size()), {outputs, taps, inputs});
  }
}

}  // namespace graph
