#include "graph/layers.h"
#include "support/status_matchers.h"

namespace graph {
namespace {

constexpr Shape kTinyInput{kGridCells, 3};

absl::StatusOr<Graph> TinyGraph(Builder builder, int width) {
  const Scope root = builder.root();
  const Tensor x = BatchNorm(root / "a", Linear(root / "a", builder.input(), width, {.kernel = 3}));
  const Tensor value = Linear(root / "b", MeanOverRows(x), 1);
  return std::move(builder).Finish({{}, value.id, {}});
}

TEST(Builder, DeclaresWhatANewNetworkHas) {
  const Parameters made = TinyGraph({kTinyInput, Seed{}}, 5).value().TakeParameters();
  EXPECT_EQ(made.at("a/weights").size(), 5U * 3 * 9);
  EXPECT_THAT(made.at("a/gammas"), testing::Each(1));
  EXPECT_THAT(made.at("b/biases"), testing::ElementsAre(0));
  EXPECT_FALSE(made.contains("a/biases"));
  EXPECT_EQ(TinyGraph({kTinyInput, Seed{}}, 5).value().TakeParameters(), made);
  EXPECT_NE(TinyGraph({kTinyInput, Seed{2}}, 5).value().TakeParameters(), made);
}

TEST(Builder, TakesTheSizesOfAStoredNetworkAndChecksThem) {
  Parameters stored = TinyGraph({kTinyInput, Seed{}}, 5).value().TakeParameters();
  EXPECT_EQ(TinyGraph({kTinyInput, stored}, 99).value().TakeParameters(), stored);
  stored["a/betas"].push_back(0);
  EXPECT_FAILS(TinyGraph({kTinyInput, stored}, 5), "a/betas has 6 values for 5 channels");
}

TEST(Builder, RefusesOperandsThatNoBackendCouldTake) {
  const auto fault = [](Tensor (*build)(const Scope&, Tensor)) {
    Builder builder(kTinyInput, Seed{});
    const Tensor result = build(builder.root(), builder.input());
    return std::move(builder).Finish({{}, result.id, {}});
  };
  EXPECT_FAILS(fault([](const Scope&, Tensor x) { return x * Transpose(x); }), "differ in size");
  EXPECT_FAILS(fault([](const Scope&, Tensor x) { return Slice(x, 2, 2); }), "outside its tensor");
  EXPECT_FAILS(
      fault([](const Scope& s, Tensor x) { return Linear(s, Transpose(x), 1, {.kernel = 3}); }),
      "over the grid");
  EXPECT_FAILS(
      fault([](const Scope& s, Tensor) { return Transpose(s.builder->Constant({}, {1})); }),
      "a parameter stands");
}

}  // namespace
}  // namespace graph
