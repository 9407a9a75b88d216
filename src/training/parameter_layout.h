#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "lczero/network_file.h"
#include "neural/graph.h"

namespace salvo {

// Where each of a graph's parameters lies in one flat array. They come in the order of their first
// use, so the backward pass finishes the array from its end.
class ParameterLayout {
 public:
  // The array's size is a multiple of this.
  static constexpr size_t kRow = 256;

  struct Entry {
    // Of a linear operation's weights.
    size_t rows() const { return size / columns(); }
    size_t columns() const { return lines * length; }

    size_t offset;
    size_t size;
    float role;  // One of those of formula::Update.
    // If the file does not store it, it keeps its neutral value.
    bool frozen;
    // The file has blocks of [lines][length], and the array has each one transposed.
    size_t lines;
    size_t length;
  };

  // `complete` has the values that the graph's builder added to those `stored`.
  ParameterLayout(const Graph& graph, const Parameters& complete, const lczero::Tensors& stored);

  size_t size() const { return (size_ + kRow - 1) / kRow * kRow; }
  const Entry& at(const std::string& name) const { return entries_.at(name); }
  bool IsFrozen(const std::string& name) const {
    return entries_.contains(name) && at(name).frozen;
  }
  // From here on, the array belongs to this node and later ones.
  size_t StartOf(TensorId node) const { return starts_[node]; }

  // Passes over tensors that the graph does not have in that size.
  void Flatten(const Parameters& tensors, std::span<float> values) const;
  // Sets the tensors that are not frozen.
  void Unflatten(std::span<const float> values, Parameters& tensors) const;
  // The weights of the linear operations, but for those with few inputs or outputs.
  std::vector<Entry> Matrices() const;
  std::vector<float> Roles(bool orthogonalises_matrices) const;

 private:
  std::map<std::string, Entry> entries_;
  std::vector<size_t> starts_;
  size_t size_ = 0;
};

}  // namespace salvo
