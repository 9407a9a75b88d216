// Every backend shares the formulas, so their oracles are here: the textbook, and finite
// differences.
#include <gmock/gmock.h>

#include <set>

#include "graph/fusion.h"
#include "support/finite_differences.h"
#include "support/operation_cases.h"

namespace graph {
namespace {

double TextbookActivation(Activation function, double x) {
  switch (function) {
    case Activation::kNone:
      return x;
    case Activation::kRelu:
      return std::max(x, 0.0);
    case Activation::kMish:
      return x * std::tanh(std::log1p(std::exp(x)));
    case Activation::kTanh:
      return std::tanh(x);
    case Activation::kSigmoid:
      return 1 / (1 + std::exp(-x));
    case Activation::kSelu:
      return 1.0507009873554805 * (x > 0 ? x : 1.6732632423543772 * std::expm1(x));
    case Activation::kSwish:
      return x / (1 + std::exp(-x));
    case Activation::kSquaredRelu:
      return std::pow(std::max(x, 0.0), 2);
  }
  return NAN;
}

TEST(Formulas, ActivationsAndTheirSlopesAreTheTextbooks) {
  for (int number = 0; number <= static_cast<int>(kLastActivation); ++number) {
    const auto function = static_cast<Activation>(number);
    const auto exact = [=](double x) { return TextbookActivation(function, x); };
    for (const float x :
         {-300.0f, -41.0f, -7.3f, -1.0f, -0.01f, 0.02f, 0.6f, 3.0f, 25.0f, 300.0f}) {
      ValueAndSlope result{NAN, NAN};
      WithActivation(function, [&](auto activate) { result = activate(x); });
      const double tolerance = 1e-5 * std::max(std::abs(exact(x)), 1.0);
      EXPECT_NEAR(result.value, exact(x), tolerance) << number << " at " << x;
      EXPECT_NEAR(result.slope, (exact(x + 1e-4) - exact(x - 1e-4)) / 2e-4, tolerance)
          << number << " at " << x;
    }
    EXPECT_TRUE(std::isnan(Activated(function, NAN))) << number;
  }
}

struct Matrix {
  Shape shape;
  std::vector<float> values;
};

std::vector<float> ResultOf(const auto& formula, Shape shape, std::vector<Matrix> inputs) {
  std::vector<float> result(shape.size());
  Operands operands{1, Operand::Plain(result.data(), shape)};
  for (size_t i = 0; i < inputs.size(); ++i)
    operands.inputs[i] = Operand::Plain(inputs[i].values.data(), inputs[i].shape);
  RunOnHost(formula, operands);
  return result;
}

TEST(Formulas, GiveWhatIsWorkedOutByHand) {
  const auto are = [](std::vector<float> values) {
    return testing::Pointwise(testing::FloatNear(1e-4f), values);
  };
  const Matrix x{{2, 2}, {1, 3, 4, 8}}, row{{1, 2}, {10, 20}}, four{{1, 2}, {4, 4}};
  EXPECT_THAT(ResultOf(op::Scale{2}, {2, 2}, {x}), are({2, 6, 8, 16}));
  EXPECT_THAT(ResultOf(op::Add{2}, {2, 2}, {x, row}), are({12, 26, 18, 36}));
  EXPECT_THAT(ResultOf(op::MultiplyAdd{}, {2, 2}, {x, x}), are({1, 9, 16, 64}));
  EXPECT_THAT(ResultOf(op::MultiplyAdd{}, {2, 2}, {x, row, four}), are({14, 64, 44, 164}));
  EXPECT_THAT(ResultOf(op::BatchNorm{}, {2, 2}, {x, row, four, four, row}), are({-8, -14, -2, -4}));
  EXPECT_THAT(ResultOf(op::LayerNorm{0}, {2, 2}, {x, row, four}), are({-6, 24, -6, 24}));
  EXPECT_THAT(ResultOf(op::MeanOverRows{}, {1, 2}, {x}), are({2.5, 5.5}));
  EXPECT_THAT(ResultOf(op::PairwiseDots{}, {1, 2}, {row, x}), are({49.49747f, 141.42136f}));
  EXPECT_THAT(ResultOf(op::Transpose{}, {2, 2}, {x}), are({1, 4, 3, 8}));
  EXPECT_THAT(ResultOf(op::Reshape{}, {4, 1}, {x}), are({1, 3, 4, 8}));
  EXPECT_THAT(ResultOf(op::Slice{1}, {2, 2}, {x}), are({3, 0, 8, 0}));
  EXPECT_THAT(ResultOf(op::Join{}, {2, 4}, {x, row}), are({1, 3, 10, 20, 4, 8, 10, 20}));
  EXPECT_THAT(ResultOf(op::ResizeHeads{2}, {1, 4}, {row}), are({10, 0, 20, 0}));
}

TEST(Formulas, ReferenceHasTheGradientsOfFiniteDifferencesForEveryOperation) {
  for (const salvo::OperationCase& operation : salvo::OperationCases()) {
    SCOPED_TRACE(operation.name);
    ExpectGradientsOfFiniteDifferences(operation.ToNetwork(), "reference");
  }
}

TEST(Formulas, EveryOperationHasACase) {
  std::set<size_t> seen;
  for (const salvo::OperationCase& operation : salvo::OperationCases()) {
    const Graph plain = operation.ToNetwork().graph;
    for (const Graph& graph : {plain, Fuse(plain, {.head_multiple = 16})}) {
      for (const Node& node : graph.nodes) seen.insert(node.operation.index());
    }
  }
  EXPECT_EQ(seen.size(), std::variant_size_v<Operation>);
}

}  // namespace
}  // namespace graph
