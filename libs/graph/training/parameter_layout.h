// Where each of a graph's parameters lies in one flat array, with its channels last. The weights,
// their gradients and the optimiser's state all have this layout.
#pragma once

#include "graph/graph.h"
#include "graph/training/instructions.h"

namespace graph {

// Parameters come in the order of their nodes, so the backward pass finishes the array from its
// end.
class ParameterLayout {
 public:
  // Formulas take the array in rows of this length, and its size is a multiple of it.
  static constexpr int kRow = 256;
  static size_t WholeRows(size_t size) { return (size + kRow - 1) / kRow * kRow; }

  struct Entry : op::Parameter {
    size_t offset;
  };

  explicit ParameterLayout(const Graph& graph);

  size_t size() const { return WholeRows(starts_.back()); }
  const std::vector<Entry>& entries() const { return entries_; }
  // From here on, the array belongs to this node and later ones.
  size_t StartOf(TensorId id) const { return starts_[id]; }
  // With the padding, but without the architecture's constants.
  size_t parameter_count() const { return WholeRows(starts_.back() - constants_); }

  // What is not among `tensors` in the right size is zero.
  std::vector<float> Flatten(const Parameters& tensors) const;
  // Fills in the values of the parameters that are not learnt.
  void AddFixedValues(std::span<float> array) const;
  // Sets those that are.
  void Unflatten(std::span<const float> array, Parameters& tensors) const;

 private:
  std::vector<Entry> entries_;
  std::vector<size_t> starts_{0};
  size_t constants_ = 0;
};

// Runs a formula over arrays that have the layout, or over equal stretches of them.
inline instruction::ForRows OverParameters(const Formula& formula, size_t size,
                                           float* result = nullptr, float* first = nullptr,
                                           float* second = nullptr) {
  SALVO_ASSERT(size % ParameterLayout::kRow == 0);
  const auto rows = static_cast<int>(size / ParameterLayout::kRow);
  return instruction::ForRows::OverArrays(formula, rows, ParameterLayout::kRow, result, first,
                                          second);
}

}  // namespace graph
