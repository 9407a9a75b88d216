// A small network around each operation, and around each way in which fusion may or may not apply.
// A new operation joins the tests of every backend by being listed here.
#pragma once

#include "neural/encoding/policy_index.h"
#include "neural/models/architecture.h"
#include "neural/models/residual_tower.h"

namespace salvo {

struct OperationCase {
  std::string name;
  // x is [64][kChannels], and no layer that an operation could be fused into.
  std::function<graph::Tensor(const graph::Scope& scope, graph::Tensor x)> apply;

  static constexpr int kChannels = 18;  // Fills no vector and no tile.

  // The policy is read straight from the operation's result.
  Network ToNetwork() const {
    graph::Builder builder(kInputShape, graph::Seed{.noise_only = true});
    const graph::Scope root = builder.root();
    const graph::Tensor x = Scale(
        Linear(root / "x", builder.input(), kChannels, {.input_scales = PlaneBalance()}), 0.5f);
    const graph::Tensor y = apply(root / "case", x);
    graph::Lookup policy{y.id, {}};
    for (int index = 0; index < kPolicySize; ++index)
      policy.places.push_back(index * 7919 % y.shape.size());
    const graph::Tensor value = Linear(root / "value", MeanOverRows(x), 3);
    return Network::Of(std::move(builder).Finish({{policy}, value.id, {}}).value(), {});
  }
};

inline std::vector<OperationCase> OperationCases() {
  using graph::Activation, graph::Scope, graph::Tensor;
  static constexpr int kC = OperationCase::kChannels;
  static const auto dense = [](const Scope& s, Tensor x, int outputs = OperationCase::kChannels) {
    return Linear(s, x, outputs, {.gain = 1});
  };
  static const auto conv = [](const Scope& s, Tensor x) {
    return Linear(s, x, kC, {.kernel = 3, .gain = 1});
  };
  // Keeps a result from being fused with what follows, or computed on demand.
  static const auto apart = [](Tensor x) { return Scale(x, 1); };
  static const auto parameter = [](const Scope& s, graph::Dimensions dimensions) {
    return s.builder->Declare(s, dimensions, graph::Role::kOffsets, {.spread = 1});
  };
  static const auto excite = [](const Scope& s, Tensor x) {
    const Tensor both =
        dense(s / "excite", Activate(Activation::kSwish, dense(s / "squeeze", MeanOverRows(x), 5)),
              2 * kC);
    const Tensor gates = Activate(Activation::kSigmoid, Slice(both, 0, kC));
    return MultiplyAdd(x, gates, Slice(both, kC, kC));
  };
  std::vector<OperationCase> cases{
      {"Input", [](const Scope&, Tensor x) { return Scale(x.builder->input(), 0.1f); }},
      {"Dense", [](const Scope& s, Tensor x) { return apart(dense(s, x, 35)); }},
      {"DenseOnDemand", [](const Scope& s, Tensor x) { return dense(s, x); }},
      {"Convolution", [](const Scope& s, Tensor x) { return apart(conv(s, x)); }},
      {"ConvolutionOnDemand", [](const Scope& s, Tensor x) { return conv(s, x); }},
      {"ConvolutionOfPlanesWithResidual",
       [](const Scope& s, Tensor x) { return conv(s, x.builder->input()) + x; }},
      {"Scale", [](const Scope&, Tensor x) { return Scale(x, -1.5f); }},
      {"Add", [](const Scope& s, Tensor x) { return Add(x, apart(dense(s, x)), 0.7f); }},
      {"AddToItself",
       [](const Scope& s, Tensor x) {
         x = dense(s, x);
         return x + x;
       }},
      {"AddOneRow", [](const Scope& s, Tensor x) { return dense(s, x) + MeanOverRows(x); }},
      {"AddParameter",
       [](const Scope& s, Tensor x) {
         x = dense(s, x);
         return x + parameter(s / "p", {1, kC, 64});
       }},
      {"Multiply", [](const Scope& s, Tensor x) { return x * dense(s, x); }},
      {"MultiplyAddUnlike",
       [](const Scope& s, Tensor x) {
         return MultiplyAdd(x, MeanOverRows(x), parameter(s, {1, kC}));
       }},
      {"ScaleAndShift", [](const Scope& s, Tensor x) { return ScaleAndShift(s, x); }},
      {"BatchNorm", [](const Scope& s, Tensor x) { return BatchNorm(s, x); }},
      {"LayerNorm", [](const Scope& s, Tensor x) { return LayerNorm(s, x, 1e-3f); }},
      {"MeanOverRows", [](const Scope&, Tensor x) { return MeanOverRows(x); }},
      {"Transpose", [](const Scope& s, Tensor x) { return apart(dense(s, Transpose(x))); }},
      {"Flatten",
       [](const Scope& s, Tensor x) { return apart(dense(s, Reshape(Transpose(x), 1))); }},
      {"Reshape", [](const Scope& s, Tensor x) { return dense(s, Reshape(x, 128)); }},
      {"ReshapeWithoutPadding",
       [](const Scope& s, Tensor x) { return Reshape(dense(s, x, 16), 32); }},
      {"Slice", [](const Scope&, Tensor x) { return Slice(x, 3, 11); }},
      {"Join", [](const Scope& s, Tensor x) { return Join(x, dense(s, x, 5)); }},
      {"JoinOneRow",
       [](const Scope& s, Tensor x) {
         return Join(Join(x, MeanOverRows(x)), parameter(s, {1, 3}));
       }},
      {"PairwiseDots",
       [](const Scope& s, Tensor x) { return apart(PairwiseDots(x, dense(s, x))); }},
      {"PairwiseDotsOnDemand",
       [](const Scope& s, Tensor x) { return PairwiseDots(x, dense(s, x)); }},
      {"PairwiseDotsOfSigmoids",
       [](const Scope& s, Tensor x) {
         const Tensor y = Activate(Activation::kSigmoid, dense(s, x));
         return PairwiseDots(y, y);
       }},
      {"Attention",
       [](const Scope& s, Tensor x) {
         const Tensor keys = LayerNorm(s / "norm", x, 1e-3f);
         const Tensor bias = Scale(parameter(s / "bias", {1, 64 * 64, 3}), 1);
         return Attention(x, keys, x, 3, bias);
       }},
      {"AttentionOfProjections",
       [](const Scope& s, Tensor x) {
         const Tensor q = dense(s / "q", x, 32), k = dense(s / "k", x, 32),
                      v = dense(s / "v", x, 32);
         return Attention(q, k, v, 1);
       }},
      {"SqueezeExcitation",
       [](const Scope& s, Tensor x) {
         return Activate(Activation::kSelu, x + excite(s, conv(s, x)));
       }},
      {"SqueezeExcitationOfDense", [](const Scope& s, Tensor x) { return excite(s, dense(s, x)); }},
      {"ScaledSumAfterExcitation",
       [](const Scope& s, Tensor x) { return Add(excite(s, conv(s, x)), x, 0.5f); }},
      {"NormAfterConvolution",
       [](const Scope& s, Tensor x) { return LayerNorm(s, conv(s, x), 1e-3f); }},
      {"StagesOutOfOrder",
       [](const Scope& s, Tensor x) {
         return BatchNorm(s / "norm", Activate(Activation::kTanh, dense(s, x)) + x);
       }},
      {"SharedWeightsFoldedOnce", [](const Scope& s, Tensor x) {
         const Tensor y = BatchNorm(s / "norm", dense(s, x));
         return apart(dense(s, Add(dense(s, y), x, 0.5f)));
       }}};
  for (int number = 0; number <= static_cast<int>(graph::kLastActivation); ++number) {
    const auto function = static_cast<Activation>(number);
    cases.push_back({"Activation" + std::to_string(number), [=](const Scope& s, Tensor x) {
                       // Alone, in each kind of epilogue, and on demand.
                       const Tensor y = Activate(function, conv(s / "conv", Activate(function, x)));
                       const Tensor z = Activate(function, dense(s / "dense", y));
                       return Activate(function, dense(s / "last", Scale(z, 0.3f)));
                     }});
  }
  return cases;
}

}  // namespace salvo
