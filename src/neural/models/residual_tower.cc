#include "neural/models/residual_tower.h"

#include "absl/strings/str_cat.h"

namespace salvo {
namespace {

// Gates and shifts each channel by a summary of the whole board.
TensorId SqueezeExcite(GraphBuilder& graph, const std::string& scope, TensorId x,
                       Activation activation) {
  const TensorId summary =
      graph.Activate(activation, graph.Linear(scope + "/squeeze", graph.MeanOverRows(x)));
  return graph.GateAndShift(x, graph.Linear(scope + "/excite", summary));
}

TensorId ResidualBlock(GraphBuilder& graph, const std::string& scope, TensorId x,
                       Activation activation) {
  TensorId y = graph.Activate(activation, Convolve(graph, scope + "/conv1", x, 3));
  y = Convolve(graph, scope + "/conv2", y, 3);
  if (graph.Has(scope + "/se")) y = SqueezeExcite(graph, scope + "/se", y, activation);
  return graph.Activate(activation, graph.Add(y, x));
}

}  // namespace

TensorId Convolve(GraphBuilder& graph, const std::string& scope, TensorId x, int kernel) {
  return graph.BatchNormIfPresent(scope, graph.Linear(scope, x, kernel));
}

TensorId ResidualTower(GraphBuilder& graph, Activation activation) {
  TensorId x = graph.Activate(activation, Convolve(graph, "input", graph.Input(), 3));
  for (int block = 0, blocks = graph.Count("residual"); block < blocks; ++block) {
    x = ResidualBlock(graph, absl::StrCat("residual/", block), x, activation);
  }
  return x;
}

}  // namespace salvo
