#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "neural/encoding/planes.h"
#include "neural/graph.h"

namespace salvo {

// Appends operations to a graph, taking their sizes from the parameters and checking them. The
// first fault is kept for Finish, so that an architecture reads as plain expressions.
class GraphBuilder {
 public:
  static constexpr int kMaxChannels =
      8192;  // For a square; a whole position may have 64 times that.
  static constexpr int kMaxHeads = 128;

  // Adds to `parameters` the neutral values of tensors that a file may leave out.
  explicit GraphBuilder(Parameters& parameters) : parameters_(parameters) {}

  // Whether any parameter's name starts with "scope/".
  bool Has(const std::string& scope) const;
  // How many of "scope/0", "scope/1" and so on there are. It goes by the last, so that a gap is
  // reported rather than taken as the end.
  int Count(const std::string& scope) const;
  Shape shape(TensorId x) const { return graph_.shape(x); }

  TensorId Input(int planes = kInputPlanes);
  TensorId Constant(std::vector<float> values, Shape shape);
  // These read "scope/weights", "scope/means" and so on.
  TensorId Linear(const std::string& scope, TensorId x, int kernel = 1);
  TensorId BatchNormIfPresent(const std::string& scope, TensorId x);
  TensorId LayerNorm(const std::string& scope, TensorId x, float epsilon);
  TensorId SquareGatesIfPresent(const std::string& scope, TensorId x);
  TensorId PairLogits(const std::string& scope, TensorId q, TensorId k);
  TensorId Activate(Activation function, TensorId x);
  TensorId Add(TensorId x, TensorId y, float scale = 1);
  TensorId MeanOverRows(TensorId x);
  TensorId GateAndShift(TensorId x, TensorId gates);
  TensorId Flatten(TensorId x);
  TensorId Reshape(TensorId x, int rows);
  TensorId Join(TensorId x, TensorId y);
  // The inputs are those of op::Attention.
  TensorId Attention(std::vector<TensorId> inputs, int heads);

  void Require(bool condition, const std::string& fault);
  absl::StatusOr<Graph> Finish(Outputs outputs) &&;

 private:
  TensorId Append(Operation operation, std::vector<TensorId> inputs, Shape shape);
  // Checks that a parameter has one value for each channel, and returns its name.
  std::string PerChannel(const std::string& name, int channels,
                         std::optional<float> if_absent = std::nullopt);

  Parameters& parameters_;
  Graph graph_;
  absl::Status status_;
};

}  // namespace salvo
