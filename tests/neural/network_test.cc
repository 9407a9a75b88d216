#include "neural/models/network.h"

#include <set>

#include "lczero/network_writer.h"
#include "neural/buffer_plan.h"
#include "neural/fusion.h"
#include "neural/models/generated_network.h"
#include "support/status_matchers.h"

namespace salvo {
namespace {

absl::Status BuildAfter(void (*change)(lczero::NetworkFile&)) {
  lczero::NetworkFile file = GenerateNetworkFile({.blocks = 2, .channels = 4});
  change(file);
  return BuildNetwork(std::move(file)).status();
}

TEST(Network, RefusesOtherArchitecturesByName) {
  using lczero::Structure;
  EXPECT_FAILS(BuildAfter([](auto& file) { file.header.structure = Structure::kOnnx; }), "ONNX");
  EXPECT_FAILS(BuildAfter([](auto& file) { file.header.structure = static_cast<Structure>(9); }),
               "structure has the unknown number 9");
  EXPECT_FAILS(BuildAfter([](auto& file) { file.header.input = 77; }), "input format");
}

TEST(Network, NamesWhatIsWrongWithATransformer) {
  const auto build_after = [](void (*change)(lczero::NetworkFile&)) {
    lczero::NetworkFile file = GenerateNetworkFile({.blocks = 0, .encoders = 2, .smolgen = 4});
    change(file);
    return BuildNetwork(lczero::ParseNetworkFile(lczero::SerializeExactly(file)).value()).status();
  };
  ASSERT_OK(build_after([](auto& /*file*/) {}));
  EXPECT_FAILS(
      build_after([](auto& file) { file.tensors["encoder/1/attention/relative/k"] = {1}; }),
      "relative position encodings are not supported");
  EXPECT_FAILS(build_after([](auto& file) { file.head_counts.clear(); }), "into 0 parts");
  EXPECT_FAILS(build_after([](auto& file) { file.head_counts["heads"] = 2'000'000'000; }),
               "2000000000");
  EXPECT_FAILS(build_after([](auto& file) { file.tensors["smolgen/weights"].resize(400); }),
               "smolgen does not give");
  EXPECT_FAILS(build_after([](auto& file) { file.tensors.erase("encoder/0/norm1/betas"); }),
               "encoder/0/norm1/betas");
  EXPECT_FAILS(build_after([](auto& file) {
                 file.header.ffn_activation = static_cast<lczero::LayerActivation>(9);
               }),
               "activation has the unknown number 9");
  EXPECT_FAILS(build_after([](auto& file) { file.header.policy = lczero::PolicyHead::kClassical; }),
               "needs an attention policy");
}

TEST(Network, NamesTheTensorThatDoesNotFit) {
  EXPECT_FAILS(BuildAfter([](auto& file) { file.tensors.erase("residual/0/conv2/weights"); }),
               "residual/0/conv2/weights is missing");
  EXPECT_FAILS(BuildAfter([](auto& file) { file.tensors["input/means"].pop_back(); }),
               "input/means has 3 values for 4 channels");
  EXPECT_FAILS(BuildAfter([](auto& file) { file.tensors["value/fc1/weights"].pop_back(); }),
               "value/fc1/weights");
  EXPECT_FAILS(BuildAfter([](auto& file) { file.tensors["input/variances"][0] = -1; }),
               "negative variance");
  EXPECT_FAILS(BuildAfter([](auto& file) { file.header.value = lczero::ValueHead::kScalar; }),
               "3 outputs instead of 1");
}

TEST(Fusion, LeavesTwoKernelsABlockAndFewBuffers) {
  const auto fuse = [](int blocks) {
    Network network = GenerateNetwork({.blocks = blocks, .channels = 4});
    return Fuse(network.graph, network.parameters).value();
  };
  const FusedGraph graph = fuse(9);
  EXPECT_EQ(graph.size(), fuse(1).size() + 2 * 8);

  const std::vector<int> buffers = PlanBuffers(graph);
  EXPECT_LE(std::set(buffers.begin(), buffers.end()).size(), 6U);
  const std::vector<std::vector<TensorId>> readers = graph.Readers();
  for (TensorId id = 0; id < graph.size(); ++id) {
    const TensorId last_use = std::min(readers[id].back(), graph.size() - 1);
    for (TensorId later = id + 1; later <= last_use; ++later)
      EXPECT_NE(buffers[later], buffers[id]);
  }
}

}  // namespace
}  // namespace salvo
