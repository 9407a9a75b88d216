#include "graph/graph.h"

#include <algorithm>
#include <utility>

namespace graph {

std::vector<float> ChannelsLast(std::span<const float> values, Dimensions dimensions,
                                int padded_inputs) {
  SALVO_ASSERT(values.size() == dimensions.size());
  const auto [outputs, inputs, taps] = dimensions;
  const size_t run = std::max(inputs, padded_inputs);
  std::vector<float> result(run * taps * outputs);
  auto next = values.begin();
  for (size_t first = 0; first < result.size(); first += run * taps) {
    for (int input = 0; input < inputs; ++input) {
      for (int tap = 0; tap < taps; ++tap) result[first + tap * run + input] = *next++;
    }
  }
  return result;
}

TensorId Graph::Append(Node node) {
  SALVO_ASSERT(node.inputs.size() <= Operands::kMaxInputs);
  for (const TensorId input : node.inputs) SALVO_ASSERT(input >= 0 && input < size());
  nodes.push_back(std::move(node));
  return size() - 1;
}

std::vector<std::vector<TensorId>> Graph::Readers() const {
  std::vector<std::vector<TensorId>> readers(nodes.size());
  for (TensorId id = 0; id < size(); ++id) {
    for (const TensorId input : nodes[id].inputs) readers[input].push_back(id);
  }
  for (const Lookup& term : outputs.policy) readers[term.tensor].push_back(size());
  readers[outputs.value].push_back(size());
  if (outputs.moves_left) readers[*outputs.moves_left].push_back(size());
  return readers;
}

void Graph::RenumberOutputs(std::span<const TensorId> new_ids) {
  for (Lookup& term : outputs.policy) term.tensor = new_ids[term.tensor];
  outputs.value = new_ids[outputs.value];
  if (outputs.moves_left) outputs.moves_left = new_ids[*outputs.moves_left];
}

void Graph::RemoveUnused() {
  const std::vector<std::vector<TensorId>> readers = Readers();
  std::vector<bool> used(size() + 1, true);  // The last stands for the outputs.
  for (TensorId id = size() - 1; id > kInput; --id) {
    used[id] = std::ranges::any_of(readers[id], [&](TensorId by) -> bool { return used[by]; });
  }
  std::vector<Node> old = std::exchange(nodes, {});
  std::vector<TensorId> new_ids(old.size());
  for (size_t id = 0; id < old.size(); ++id) {
    if (!used[id]) continue;
    for (TensorId& input : old[id].inputs) input = new_ids[input];
    new_ids[id] = Append(std::move(old[id]));
  }
  RenumberOutputs(new_ids);
}

Parameters Graph::TakeParameters() {
  Parameters parameters;
  for (TensorId id = 0; id < size(); ++id) {
    if (auto* parameter = At<op::Parameter>(id); parameter && parameter->is_learnt()) {
      parameters[parameter->name] = std::move(Writable(parameter->values));
    }
  }
  return parameters;
}

}  // namespace graph
