// Writes a graph. An architecture is a function of a Scope and a Tensor, made of the layers in
// layers.h. The same function makes a new network, and loads and checks a stored one.
#pragma once

#include <random>
#include <string>

#include "absl/status/statusor.h"
#include "graph/graph.h"

namespace graph {

class Builder;

struct Tensor {
  Builder* builder;
  TensorId id;
  Shape shape;
};

// The values of a new parameter. Noise is drawn for each, evenly from centre - spread to centre +
// spread. Training starts from `start` plus a share of it.
struct Initial {
  float start = 0;
  float centre = start;
  float spread = 0;
  float share_of_noise = 0;
  std::span<const float> input_scales = {};  // Multiply the noise of the first so many inputs.
};

// How to fill a new network. A seed gives the same one with every compiler and standard library.
struct Seed {
  uint64_t number = 1;
  // Every parameter is pure noise, so that the outputs depend on them all: for tests and timings.
  bool noise_only = false;
};

// Names parameters by a path, such as "residual/3/conv1/weights".
struct Scope {
  Scope operator/(const std::string& name) const;
  Scope operator/(int index) const { return *this / std::to_string(index); }

  // What the stored parameters say or, for a new network, the argument. Has is true for the path
  // and anything under it. Count goes by the last of "path/0", "path/1" and so on, so that a gap is
  // reported rather than taken for the end.
  bool Has(bool if_new) const;
  int Count(int if_new) const;

  Builder* builder;
  std::string path;
};

// The first fault is kept for Finish, so that an architecture reads as plain expressions.
class Builder {
 public:
  // The stored parameters decide the sizes of the layers, whatever the architecture asks for.
  Builder(Shape input, Parameters stored);
  Builder(Shape input, Seed seed);

  Scope root() { return {this, ""}; }
  Tensor input() { return {this, Graph::kInput, graph_.shape(Graph::kInput)}; }
  Graph& graph() { return graph_; }
  const std::optional<Seed>& seed() const { return seed_; }
  // 0 if it is absent.
  size_t StoredSize(const Scope& name) const;

  Tensor Append(Operation operation, const std::vector<Tensor>& inputs, Shape shape);
  // Loads a parameter or draws it. A frozen one gets initial.start. Declaring a name again gives
  // the same tensor, which is how layers share weights.
  Tensor Declare(const Scope& name, Dimensions dimensions, Role role, const Initial& initial);
  Tensor Constant(Dimensions dimensions, std::vector<float> values);

  void Require(bool condition, const std::string& fault);
  bool ok() const { return status_.ok(); }
  absl::StatusOr<Graph> Finish(Outputs outputs) &&;

 private:
  friend Scope;

  Tensor AppendParameter(op::Parameter parameter);
  std::vector<float> Draw(Dimensions dimensions, const Initial& initial);

  std::map<std::string, Values> stored_;
  std::map<std::string, Tensor> declared_;
  std::optional<Seed> seed_;
  std::mt19937 random_;
  Graph graph_;
  absl::Status status_;
};

}  // namespace graph
