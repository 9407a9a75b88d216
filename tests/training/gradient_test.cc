#include <numeric>

#include "backends/cpu/kernels/kernels.h"
#include "backends/reference/reference_backend.h"
#include "support/finite_differences.h"
#include "support/pattern_matchers.h"
#include "support/status_matchers.h"
#include "support/training_rig.h"

namespace salvo {
namespace {

using formula::Losses;

struct LearnerRig {
  explicit LearnerRig(const lczero::NetworkFile& file, const LearnerOptions& options = {},
                      int positions = 4)
      : learner(
            Learner::Create(file, options, *BatchShape::Of(positions, 2), devices, alone).value()),
        examples(SampleExamples(positions)) {}

  graph::Parameters Read(Learner::Array array) {
    graph::Parameters tensors;
    EXPECT_TRUE(learner->Read(array, tensors).ok());
    return tensors;
  }

  TrainingDevices devices = DevicesFor("cpu");
  Cluster alone;
  std::unique_ptr<Learner> learner;
  std::vector<Example> examples;
};

class EveryShape : public testing::TestWithParam<int> {
 protected:
  lczero::NetworkFile file = GenerateNetworkFile(
      std::array{kTower, kOldTower, kTransformer, kMapTransformer, kAttentionTower}[GetParam()]);
};

TEST_P(EveryShape, HasTheGradientsOfFiniteDifferences) {
  ExpectGradientsOfFiniteDifferences(BuildNetwork(file).value(), "cpu");
}

TEST_P(EveryShape, ScoresWhatTheReferenceBackendAnswers) {
  LearnerRig rig(file);
  const std::unique_ptr<Backend> reference = MakeReferenceBackend(BuildNetwork(file).value());
  const std::unique_ptr<Batch> batch = reference->NewBatch(1).value();
  for (const Example& example : rig.examples) {
    Query& query = batch->queries()[0] = {example.planes, example.move_count, {}};
    std::ranges::copy(example.policy_indices, query.policy_indices.begin());
    batch->Submit(1, {});
    ASSERT_OK(batch->Await());
    const Answer& answer = batch->answers()[0];
    double total = 0, shares = 0, agreement = 0;
    for (int i = 0; i < example.move_count; ++i) {
      total += std::exp(answer.logits[i]);
      shares += example.shares[i];
      agreement += 1.0 * example.shares[i] * answer.logits[i];
    }
    double value_loss = std::pow(answer.q - example.q, 2);
    if (reference->traits().network.has_wdl) {
      value_loss = -example.d * std::log(answer.d);
      for (const float side : {-1.0f, 1.0f})
        value_loss -=
            (1 + side * example.q - example.d) / 2 * std::log((1 + side * answer.q - answer.d) / 2);
    }
    const Scores scores = rig.learner->Evaluate({&example, 1}).value();
    EXPECT_NEAR(scores[Losses::kPolicyLoss], std::log(total) - agreement / shares, 1e-4);
    EXPECT_NEAR(scores[Losses::kValueLoss], value_loss, 1e-3);
  }
}

TEST_P(EveryShape, HasTheSameGradientsOnAnyThreadsAndInstructions) {
  const graph::Parameters expected =
      SampleGradients(BuildNetwork(file).value(), DevicesFor("cpu"), 6, 2).value();
  EXPECT_LT(
      GradientError(
          SampleGradients(BuildNetwork(file).value(), DevicesFor("cpu", "threads=2"), 6, 2).value(),
          expected),
      1e-4);
  for (const cpu::Kernels& kernels : cpu::AvailableKernels()) {
    const TrainingDevices devices = DevicesFor("cpu", "threads=3,isa=" + kernels.instruction_set);
    EXPECT_LT(
        GradientError(SampleGradients(BuildNetwork(file).value(), devices, 6, 2).value(), expected),
        2e-3)
        << kernels.instruction_set;
  }
}

INSTANTIATE_TEST_SUITE_P(Training, EveryShape, testing::Range(0, 5));

TEST(Training, KeepsToAMemoryLimitWithTheSameGradients) {
  NetworkShape deep_transformer = kMapTransformer;
  deep_transformer.encoders = 6;
  deep_transformer.smolgen = 4;
  for (const NetworkShape& shape : {NetworkShape{.blocks = 12, .mish = true}, deep_transformer}) {
    const lczero::NetworkFile file = GenerateNetworkFile(shape);
    const TrainingDevices devices = DevicesFor("cpu");
    Cluster alone;
    const auto create = [&](int megabytes) {
      return Learner::Create(file, {.losses = {}, .memory_limit_mb = megabytes},
                             *BatchShape::Of(32, 16), devices, alone);
    };
    EXPECT_FAILS(create(1), "needs at least");
    int least = 1;
    while (!create(least).ok()) ++least;
    EXPECT_THAT(create(least).value()->description(),
                testing::HasSubstr("1 x 16 positions at once, recomputing"));
    EXPECT_THAT(create(0).value()->description(), HasPattern("1 x 32 positions at once, [0-9]"));
    EXPECT_LT(GradientError(SampleGradients(BuildNetwork(file).value(), devices, 32, 16,
                                            {.losses = {}, .memory_limit_mb = least})
                                .value(),
                            SampleGradients(BuildNetwork(file).value(), devices, 32, 16).value()),
              1e-4);
  }
}

TEST(Training, RoundsInSixteenBits) {
  const lczero::NetworkFile file = GenerateNetworkFile(kTower);
  const auto gradients = [&](TrainingPrecision precision) {
    return SampleGradients(BuildNetwork(file).value(), DevicesFor("cpu", "", precision), 4, 2)
        .value();
  };
  const double fp16 =
      GradientError(gradients(TrainingPrecision::kFp16), gradients(TrainingPrecision::kFp32));
  const double bf16 =
      GradientError(gradients(TrainingPrecision::kBf16), gradients(TrainingPrecision::kFp32));
  EXPECT_GT(fp16, 1e-5);
  EXPECT_GT(bf16, 2 * fp16);
  EXPECT_LT(bf16, 0.1);
}

TEST(Training, UpdatesAsTheTextbooksSay) {
  const lczero::NetworkFile file = GenerateNetworkFile(kTower);
  for (const Optimizer optimizer : {Optimizer::kSgd, Optimizer::kAdamW}) {
    LearnerRig rig(
        file,
        {.optimizer = optimizer, .weight_decay = 0.5f, .max_gradient_norm = 0.25f, .losses = {}});
    const std::string name = "value/fc2/weights";
    double weight = file.tensors.at(name)[7], average = 0, first = 0, second = 0;
    for (int step = 1; step <= 3; ++step) {
      const Learner::Result result =
          rig.learner->FindGradients(rig.examples, /*loss_scale=*/8).value();
      ASSERT_GT(result.gradient_norm, 0.25);
      const graph::Parameters gradients = rig.Read(Learner::kGradients);
      const double gradient = gradients.at(name)[7] / 8 * 0.25 / result.gradient_norm;
      first = 0.9 * first + gradient;
      second = 0.99 * second + 0.01 * gradient * gradient;
      const double adam =
          0.1 * first / (1 - std::pow(0.9, step)) / std::sqrt(second / (1 - std::pow(0.99, step)));
      weight -=
          0.01 * (0.5 * weight + (optimizer == Optimizer::kSgd ? gradient + 0.9 * first : adam));
      average += (weight - average) * 10 / (9 + step);
      rig.learner->Update(result, 8, step, 0.01f);
      EXPECT_NEAR(rig.Read(Learner::kWeights)[name][7], weight, 1e-6);
      EXPECT_NEAR(rig.Read(Learner::kAverage)[name][7], average, 1e-6);
      if (step > 1) continue;
      EXPECT_NEAR(rig.Read(Learner::kWeights)["input/means"][0], gradients.at("input/means")[0] / 2,
                  1e-6);
    }
  }
}

// The oracle is the definition: a step has equal singular values, and goes down the gradient.
TEST(Training, MuonStepsByAnOrthogonalMatrix) {
  const lczero::NetworkFile file = GenerateNetworkFile(kTower);
  const auto step_of = [&](Optimizer optimizer, const std::string& name) {
    LearnerRig rig(file, {.optimizer = optimizer, .weight_decay = 0, .losses = {}}, 16);
    rig.learner->Update(rig.learner->FindGradients(rig.examples).value(), 1, 1, 1);
    std::vector<float> step = rig.Read(Learner::kWeights)[name];
    std::ranges::transform(file.tensors.at(name), step, step.begin(), std::minus());
    return step;
  };
  EXPECT_EQ(step_of(Optimizer::kMuon, "value/fc2/weights"),
            step_of(Optimizer::kAdamW, "value/fc2/weights"));

  const std::vector<float> step = step_of(Optimizer::kMuon, "input/weights");
  const std::vector<float> gradient = step_of(Optimizer::kSgd, "input/weights");
  const size_t rows = file.tensors.at("input/means").size();
  const size_t columns = step.size() / rows;
  const auto product = [&](const std::vector<float>& other, size_t row, size_t other_row) {
    const float* const first = &step[row * columns];
    return std::inner_product(first, first + columns, &other[other_row * columns], 0.0);
  };
  const double unit = 0.2 * 0.2 * static_cast<double>(columns);
  for (size_t i = 0; i < rows; ++i) {
    EXPECT_GT(product(gradient, i, i), 0);
    for (size_t j = 0; j < i; ++j) {
      EXPECT_NEAR(product(gradient, i, j), product(gradient, j, i), 1e-3 * product(gradient, i, i));
    }
    // The squares of singular values from 0.68 to 1.21.
    for (size_t j = 0; j <= i; ++j) EXPECT_NEAR(product(step, i, j) / unit, i == j ? 0.96 : 0, 0.5);
  }
}

}  // namespace
}  // namespace salvo
