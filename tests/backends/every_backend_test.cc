// Runs on each backend that has its device, and again with the emulated GPU.
#include "backends/reference/reference_backend.h"
#include "neural/sample_batches.h"
#include "support/operation_cases.h"
#include "support/status_matchers.h"
#include "support/training_rig.h"

namespace salvo {
namespace {

// An architecture that Salvo has no code for: pre-norm encoders with a gated feed-forward layer.
Network PreNormTransformer(graph::Builder builder) {
  using graph::Tensor;
  constexpr int kWidth = 24, kHeads = 2, kHidden = 40;
  constexpr float kEpsilon = 1e-5f;
  const graph::Scope root = builder.root();
  Tensor x = ScaleAndShift(root / "squares", Linear(root / "embedding", builder.input(), kWidth));
  for (int layer = 0; layer < 2; ++layer) {
    const graph::Scope scope = root / "encoder" / layer;
    Tensor y = LayerNorm(scope / "norm1", x, kEpsilon);
    const Tensor q = Linear(scope / "q", y, kWidth);
    const Tensor k = Linear(scope / "k", y, kWidth);
    const Tensor v = Linear(scope / "v", y, kWidth);
    x = x + Linear(scope / "out", Attention(q, k, v, kHeads), kWidth);
    y = LayerNorm(scope / "norm2", x, kEpsilon);
    const Tensor gate = Activate(graph::Activation::kSwish, Linear(scope / "gate", y, kHidden));
    x = x + Linear(scope / "down", gate * Linear(scope / "up", y, kHidden), kWidth);
  }
  x = LayerNorm(root / "norm", x, kEpsilon);
  graph::Outputs outputs;
  outputs.policy = PolicyFromPlanes(Linear(root / "policy", x, kPolicyPlanes));
  outputs.value = Linear(root / "value", MeanOverRows(x), 3).id;
  return Network::Of(std::move(builder).Finish(outputs).value(), {});
}

// Every logit of a few positions, with their values.
std::vector<float> Evaluate(Backend& backend, int size) {
  const std::vector<Query> queries = SampleQueries({}, size);
  const std::unique_ptr<Batch> batch = backend.NewBatch(size).value();
  std::ranges::copy(queries, batch->queries().begin());
  batch->Submit(size, {});
  EXPECT_EQ(batch->Await(), absl::OkStatus());
  std::vector<float> numbers;
  for (int i = 0; i < size; ++i) {
    const Answer& answer = batch->answers()[i];
    numbers.insert(numbers.end(), {answer.q, answer.d, answer.m});
    numbers.insert(numbers.end(), answer.logits.begin(),
                   answer.logits.begin() + queries[i].move_count);
  }
  return numbers;
}

class EveryBackend : public testing::TestWithParam<std::string> {
 protected:
  void ExpectAnswersOfReference(const Network& network) const {
    const std::vector<float> expected = Evaluate(*MakeReferenceBackend(network), 3);
    const auto backend =
        MakeUncheckedBackend(kind, "precision=fp32,tune=false,max_batch=4,streams=1", network, 1);
    ASSERT_OK(backend);
    const bool is_fp32 = kind.modes().precisions[0] == "fp32";
    const float largest = std::max(std::ranges::max(expected), -std::ranges::min(expected));
    const float tolerance = (is_fp32 ? 1e-4f : 5e-3f) * std::max(largest, 1.0f);
    for (const int size : {1, 3}) {  // Three leave a partial tile in every kernel.
      const std::vector<float> numbers = Evaluate(**backend, size);
      EXPECT_THAT(numbers, testing::Pointwise(testing::FloatNear(tolerance),
                                              std::span(expected).first(numbers.size())));
    }
  }

  const BackendKind& kind = *FindBackendKind(GetParam());
};

TEST_P(EveryBackend, MatchesTheReferenceOnEveryOperation) {
  for (const OperationCase& operation : OperationCases()) {
    SCOPED_TRACE(operation.name);
    ExpectAnswersOfReference(operation.ToNetwork());
  }
}

TEST_P(EveryBackend, HasTheReferencesGradientsForEveryOperation) {
  for (const OperationCase& operation : OperationCases()) {
    const auto gradients_on = [&](const std::string& backend) {
      return SampleGradients(operation.ToNetwork(), DevicesFor(backend), 2, 1).value();
    };
    EXPECT_LT(GradientError(gradients_on(GetParam()), gradients_on("reference")), 1e-3)
        << operation.name;
  }
}

TEST_P(EveryBackend, TrainsAndEvaluatesANewArchitecture) {
  const TrainingDevices devices = DevicesFor(GetParam());
  const std::vector<Example> examples = SampleExamples(2);
  Cluster alone;
  const auto learner = Learner::Create(PreNormTransformer({kInputShape, graph::Seed{}}), {},
                                       *BatchShape::Of(2, 2), devices, alone)
                           .value();
  std::vector<double> losses;
  for (int step = 1; step <= 6; ++step) {
    const Learner::Result result = learner->FindGradients(examples).value();
    learner->Update(result, 1, step, 0.01f);
    losses.push_back(result.scores[formula::Losses::kPolicyLoss] +
                     result.scores[formula::Losses::kValueLoss]);
  }
  EXPECT_LT(losses.back(), losses.front() - 0.5);

  graph::Parameters trained;
  ASSERT_OK(learner->Read(Learner::kWeights, trained));
  ExpectAnswersOfReference(PreNormTransformer({kInputShape, trained}));
}

std::vector<std::string> BackendsOfThisMachine() {
  std::vector<std::string> names;
  for (const BackendKind* kind : BackendKinds()) {
    if (!kind->needs_network || kind->probe_runtime || kind == &kReferenceBackend) continue;
    if (kind->Device(0).ok()) names.emplace_back(kind->name);
  }
  return names;
}

INSTANTIATE_TEST_SUITE_P(Table, EveryBackend, testing::ValuesIn(BackendsOfThisMachine()),
                         [](const auto& test) {
                           std::string name = test.param;
                           std::ranges::replace(name, '-', '_');
                           return name;
                         });

}  // namespace
}  // namespace salvo
