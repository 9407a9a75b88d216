#include "backends/precision/layer_choice.h"

#include <gmock/gmock.h>

#include "backends/cpu/cpu_backend.h"
#include "backends/startup_cache.h"
#include "graph/fusion.h"
#include "neural/models/generated_network.h"
#include "support/operation_cases.h"
#include "support/status_matchers.h"
#include "system/lc0_folders.h"

namespace salvo {
namespace {

// As a backend with a device of its own would have it.
struct CalibratedNetwork {
  explicit CalibratedNetwork(const Network& network)
      : fused(Fuse(network.graph, {.head_multiple = 24, .reads_whole_grid = true})),
        calibration(fused, network.traits) {
    const ObservedRun exact = ObservedRunOnCpu(network);
    EXPECT_EQ(calibration.Measure({exact.name,
                                   [&](std::span<const Query> queries, LayerObserver observer) {
                                     ++passes;
                                     return exact.run(queries, observer);
                                   }}),
              absl::OkStatus());
    for (graph::TensorId id = 0; id < fused.size(); ++id) {
      if (fused.At<graph::op::Layer>(id)) candidates.push_back({id, 1, 1});
    }
  }

  // On a pretended device, where each narrow layer adds an independent error to Q.
  LayerChoice Choose(const std::function<double(graph::TensorId)>& error_of) {
    const auto trial = [&](const std::set<graph::TensorId>& narrow) {
      ++trials;
      double variance = 0;
      for (const graph::TensorId id : narrow) variance += error_of(id) * error_of(id);
      const std::span<const Answer> exact = calibration.exact_answers();
      std::vector<Answer> answers(exact.begin(), exact.end());
      for (Answer& answer : answers) answer.q += static_cast<float>(std::sqrt(variance));
      return answers;
    };
    return ChooseNarrowLayers(calibration, candidates, "pretended", trial).value();
  }

  graph::Graph fused;
  Calibration calibration;
  std::vector<Candidate> candidates;
  int passes = 0;
  int trials = 0;
};

TEST(Calibration, FindsTheStatisticsOfAKnownInput) {
  const CalibratedNetwork net(OperationCases()[0].ToNetwork());
  const graph::TensorId first = net.candidates[0].layer;
  const std::vector<ChannelStatistics>& planes = net.calibration.layer(first).inputs;
  ASSERT_EQ(planes.size(), size_t{kInputPlanes});
  constexpr int kOurKing = 5;  // On one square in 64.
  EXPECT_EQ(planes[kOurKing].lowest, 0);
  EXPECT_EQ(planes[kOurKing].highest, 1);
  EXPECT_NEAR(planes[kOurKing].mean, 1.0 / 64, 1e-6);
  EXPECT_NEAR(planes[kOurKing].variance, 63.0 / 64 / 64, 1e-6);
  EXPECT_EQ(planes[kOnesPlane].lowest, 1);
  EXPECT_EQ(planes[kOnesPlane].variance, 0);
  const std::vector<float>& weights = *net.fused.At<graph::op::Layer>(first)->product.weights;
  double squares = 0;
  for (size_t i = kOurKing; i < weights.size(); i += kInputPlanes)
    squares += weights[i] * weights[i];
  EXPECT_NEAR(planes[kOurKing].weight_power, squares / OperationCase::kChannels, 1e-6);
}

TEST(Calibration, SeesEveryLayerOfAGraphThatIsFusedForAnotherDevice) {
  const CalibratedNetwork net(
      GenerateNetwork({.blocks = 2, .mish = true, .attention_policy = true, .policy_encoders = 1}));
  for (const Candidate& candidate : std::span(net.candidates).subspan(1)) {
    const auto& layer = *net.fused.At<graph::op::Layer>(candidate.layer);
    const auto [outputs, inputs, taps] = layer.product.dimensions;
    const std::vector<ChannelStatistics>& channels = net.calibration.layer(candidate.layer).inputs;
    EXPECT_EQ(std::ssize(channels), layer.is_convolution() ? inputs : inputs * taps);
    EXPECT_TRUE(std::ranges::any_of(channels, [](auto& x) { return x.highest > x.lowest; }));
  }
}

TEST(Calibration, SmoothingUndoesAChannelThatIsScaledUp) {
  LayerCalibration layer{{{.variance = 1, .weight_power = 1},
                          {.variance = 1e4, .weight_power = 1e-4},
                          {.variance = 1, .weight_power = 1},
                          {.variance = 0, .weight_power = 0}}};
  const std::vector<float> factors = layer.SmoothingFactors();
  EXPECT_GT(factors[1] / factors[0], 15);
  EXPECT_FLOAT_EQ(factors[3], factors[0]);
}

const NetworkShape kEncoders{.blocks = 0, .encoders = 3};

TEST(LayerChoice, TakesAllOrNoneWhereThatIsRight) {
  CalibratedNetwork net(GenerateNetwork(kEncoders));
  EXPECT_EQ(net.Choose([](int) { return 1e-4; }).Describe("int8", "fp16"), "int8");
  EXPECT_EQ(net.trials, 1);
  EXPECT_EQ(net.Choose([](int) { return 0.006; }).Describe("int8", "fp16"), "fp16");
  EXPECT_EQ(net.Choose([](int) { return NAN; }).Describe("int8", "fp16"), "fp16");
}

TEST(LayerChoice, LeavesTheNoisyLayerWide) {
  CalibratedNetwork net(GenerateNetwork(kEncoders));
  Candidate& noisy = net.candidates[3];
  noisy.noise = 1e4;
  const LayerChoice choice = net.Choose([&](int id) { return id == noisy.layer ? 0.01 : 1e-4; });
  EXPECT_FALSE(choice.narrow.contains(noisy.layer));
  EXPECT_EQ(net.trials, 2);
  EXPECT_EQ(choice.Describe("int8", "fp16"),
            "int8 for 22 of 23 layers (96% of their work), else fp16");
}

TEST(LayerChoice, IsRememberedByALargeNetworksContents) {
  const auto start = [](uint64_t seed) {
    Network network = GenerateNetwork({.blocks = 0, .encoders = 3, .seed = seed});
    network.traits.multiply_adds = 10'000'000'000;
    return CalibratedNetwork(network);
  };
  const auto error_of = [](int) { return 0.0012; };
  CalibratedNetwork first = start(1), second = start(1), other = start(2);
  const LayerChoice choice = first.Choose(error_of);
  EXPECT_THAT(choice.share_of_work, testing::AllOf(testing::Gt(0), testing::Lt(1)));
  EXPECT_EQ(second.Choose(error_of).narrow, choice.narrow);
  EXPECT_EQ(second.passes + second.trials, 0);
  const graph::TensorId id = first.candidates[3].layer;
  EXPECT_EQ(second.calibration.layer(id).SmoothingFactors(),
            first.calibration.layer(id).SmoothingFactors());
  EXPECT_EQ(other.passes, 1);
}

TEST(StartupCache, IgnoresOtherKeysAndDamagedFiles) {
  const std::string entry = "two\nlines";
  Remember("test", 1, std::as_bytes(std::span(entry)));
  EXPECT_EQ(Recall("test", 1), entry);
  for (uint64_t key = 2; key < 500; ++key) EXPECT_EQ(Recall("test", key), std::nullopt);
  for (const auto& file : std::filesystem::directory_iterator(Lc0CacheFolder() / "salvo")) {
    std::filesystem::resize_file(file, file.file_size() - 1);
  }
  EXPECT_EQ(Recall("test", 1), std::nullopt);
}

}  // namespace
}  // namespace salvo
