#include "training/parameter_layout.h"

#include <algorithm>

#include "neural/learning_formulas.h"

namespace salvo {
namespace {

struct ParameterUse {
  std::string name;
  float role;
  size_t lines = 1;
  size_t length = 1;
  std::string stored_with = {};  // It counts only if the file has this one too.
};

std::vector<ParameterUse> UsesOf(const Graph& graph, TensorId id) {
  using formula::kDecayed, formula::kStatistic, formula::kUndecayed;
  const Graph::Node& node = graph.nodes[id];
  if (const auto* linear = graph.At<op::Linear>(id)) {
    const size_t inputs = graph.shape(node.inputs[0]).channels;
    const size_t taps = linear->kernel * linear->kernel;
    return {{linear->weights, kDecayed, inputs, taps}, {linear->biases, kUndecayed}};
  }
  if (const auto* norm = graph.At<op::BatchNorm>(id)) {
    return {{norm->means, kStatistic},
            {norm->variances, kStatistic},
            {norm->gammas, kUndecayed, 1, 1, norm->betas},
            {norm->betas, kUndecayed}};
  }
  if (const auto* norm = graph.At<op::LayerNorm>(id))
    return {{norm->gammas, kUndecayed}, {norm->betas, kUndecayed}};
  if (const auto* gates = graph.At<op::SquareGates>(id)) {
    const size_t channels = node.shape.channels;
    return {{gates->scales, kUndecayed, channels, kSquares},
            {gates->shifts, kUndecayed, channels, kSquares}};
  }
  if (const auto* pairs = graph.At<op::PairLogits>(id)) return {{pairs->promotions, kDecayed}};
  return {};
}

// Calls pair(index in the file's tensor, index in the array) for each number.
void ForEachPlace(const ParameterLayout::Entry& entry, const auto& pair) {
  size_t in_file = 0;
  for (size_t block = entry.offset; in_file < entry.size; block += entry.lines * entry.length) {
    for (size_t line = 0; line < entry.lines; ++line) {
      for (size_t i = 0; i < entry.length; ++i) pair(in_file++, block + i * entry.lines + line);
    }
  }
}

}  // namespace

ParameterLayout::ParameterLayout(const Graph& graph, const Parameters& complete,
                                 const lczero::Tensors& stored) {
  constexpr size_t kAlignment = 16;
  for (TensorId id = 0; id < graph.size(); ++id) {
    starts_.push_back(size_);
    for (const ParameterUse& use : UsesOf(graph, id)) {
      const size_t size = complete.at(use.name).size();
      const bool learns = stored.contains(use.name) &&
                          (use.stored_with.empty() || stored.contains(use.stored_with));
      if (entries_.emplace(use.name, Entry{size_, size, use.role, !learns, use.lines, use.length})
              .second) {
        size_ += (size + kAlignment - 1) / kAlignment * kAlignment;
      }
    }
  }
}

void ParameterLayout::Flatten(const Parameters& tensors, std::span<float> values) const {
  for (const auto& [name, tensor] : tensors) {
    if (!entries_.contains(name) || at(name).size != tensor.size()) continue;
    ForEachPlace(at(name), [&, from = tensor.data()](size_t i, size_t j) { values[j] = from[i]; });
  }
}

void ParameterLayout::Unflatten(std::span<const float> values, Parameters& tensors) const {
  for (const auto& [name, entry] : entries_) {
    if (entry.frozen) continue;
    std::vector<float>& tensor = tensors[name];
    tensor.resize(entry.size);
    ForEachPlace(entry, [&](size_t i, size_t j) { tensor[i] = values[j]; });
  }
}

std::vector<ParameterLayout::Entry> ParameterLayout::Matrices() const {
  constexpr size_t kShortestSide = 8;
  std::vector<Entry> matrices;
  for (const auto& [name, entry] : entries_) {
    if (entry.role == formula::kDecayed && std::min(entry.rows(), entry.columns()) >= kShortestSide)
      matrices.push_back(entry);
  }
  return matrices;
}

std::vector<float> ParameterLayout::Roles(bool orthogonalises_matrices) const {
  std::vector<float> roles(size(), formula::kUndecayed);
  for (const auto& [name, entry] : entries_)
    std::fill_n(&roles[entry.offset], entry.size, entry.role);
  if (!orthogonalises_matrices) return roles;
  for (const Entry& entry : Matrices())
    std::fill_n(&roles[entry.offset], entry.size, formula::kOrthogonalised);
  return roles;
}

}  // namespace salvo
