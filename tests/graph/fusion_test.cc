#include "graph/fusion.h"

#include "graph/memory_planner.h"
#include "neural/models/generated_network.h"
#include "support/operation_cases.h"
#include "support/status_matchers.h"

namespace graph {
namespace {

Graph Fused(const salvo::NetworkShape& shape) {
  return Fuse(salvo::GenerateNetwork(shape).graph, {});
}

TEST(Fusion, LeavesTwoKernelsForAResidualBlock) {
  EXPECT_EQ(Fused({.blocks = 9}).size(), Fused({.blocks = 1}).size() + 2 * 8);
}

// Q, K and V, the attention, its projection, and two layers of the feed-forward part.
TEST(Fusion, LeavesFiveKernelsForAnEncoder) {
  EXPECT_EQ(Fused({.encoders = 3}).size(), Fused({.encoders = 1}).size() + 5 * 2);
}

TEST(Fusion, FollowsTheDataWhateverTheOrderOfTheNodes) {
  const salvo::OperationCase interleaved{
      "", [](const Scope& scope, Tensor x) {
        const Tensor first = Linear(scope / "first", x, x.shape.channels);
        const Tensor second = Linear(scope / "second", x, x.shape.channels);
        const Tensor residual = Activate(Activation::kRelu, second);
        return LayerNorm(scope / "norm", residual + BatchNorm(scope / "first", first), 1);
      }};
  const Graph fused = Fuse(interleaved.ToNetwork().graph, {});
  const TensorId last = fused.outputs.policy[0].tensor;
  ASSERT_TRUE(fused.At<op::Layer>(last));
  EXPECT_TRUE(fused.At<op::Layer>(last)->norm);
  EXPECT_EQ(fused.At<op::Layer>(fused.InputOf(last, 1))->activation, Activation::kRelu);
}

TEST(Fusion, LeavesOtherCopiesOfTheGraphAlone) {
  const lczero::NetworkFile file = salvo::GenerateNetworkFile({.encoders = 1, .smolgen = 4});
  Graph plain = salvo::BuildNetwork(file).value().graph;
  Fuse(plain, {});
  EXPECT_EQ(plain.TakeParameters(), file.tensors);
}

TEST(MemoryPlanner, NeverHandsOutWhatIsStillNeededAndReusesTheRest) {
  const Graph graph = Fused({.blocks = 9});
  // Reshapes are not stored, so their readers use their inputs.
  std::vector<size_t> sizes(graph.size());
  for (TensorId id = 0; id < graph.size(); ++id) sizes[id] = graph.At<op::Reshape>(id) ? 0 : 1;
  int buffers = 0;
  MemoryPlanner<int> planner([&](size_t /*size*/) { return buffers++; });
  const std::vector<int> places = planner.Place(graph, sizes);
  EXPECT_LE(buffers, 6);

  std::vector<TensorId> held(buffers, -1);
  for (TensorId id = 0; id < graph.size(); ++id) {
    if (sizes[id] > 0) held[places[id]] = id;
    for (TensorId input : graph.nodes[id].inputs) {
      if (sizes[input] == 0) input = graph.InputOf(input);
      EXPECT_EQ(held[places[input]], input);
    }
  }
  EXPECT_EQ(held[places[graph.outputs.policy[0].tensor]], graph.outputs.policy[0].tensor);
}

}  // namespace
}  // namespace graph
