#include "neural/models/network.h"

#include "lczero/network_writer.h"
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

// The sums are those of release 0.2.0's networks, so that a seed goes on giving the same run.
TEST(Network, StartsFromTheSameWeightsForASeedInEveryRelease) {
  for (const auto& [text, expected] : {std::pair{"2x16", 784.2355}, {"t2x16", 3364.9541}}) {
    double sum = 0;
    const lczero::NetworkFile file = NewNetwork(ParseShape(text).value());
    for (const auto& [name, values] : file.tensors) {
      for (size_t i = 0; i < values.size(); ++i) sum += values[i] * static_cast<double>(i % 7);
    }
    EXPECT_NEAR(sum, expected, 1e-3) << text;
  }
}

}  // namespace
}  // namespace salvo
