#include "neural/models/architecture.h"

#include <numeric>

#include "absl/strings/str_cat.h"
#include "neural/encoding/policy_index.h"
#include "neural/models/residual_tower.h"
#include "neural/models/transformer.h"

namespace salvo {
namespace {

using graph::Activation, graph::LinearOptions, graph::Lookup, graph::Scope, graph::Tensor;

constexpr int kPromotionBonuses = 4;

class Architecture {
 public:
  Architecture(graph::Builder& builder, const lczero::NetworkFile& file, const NetworkShape& shape)
      : builder_(builder), file_(file), shape_(shape) {}

  graph::Outputs Build(const HeadChoice& heads) {
    // Sizes for a new network's moves-left head, and about the mean of what it has to learn.
    constexpr int kMovesLeftChannels = 8;
    constexpr float kTypicalPliesLeft = 40;
    const Scope policy = HeadScope("policy", heads.policy, "vanilla");
    const Scope value = HeadScope("value", heads.value, "winner");
    const Tensor x = Body();
    const int results = header_.value == lczero::ValueHead::kWdl ? 3 : 1;
    graph::Outputs outputs;
    outputs.policy = Policy(policy, x);
    outputs.value = BoardSummary(value, x, shape_.summary_channels, results, 0).id;
    if (header_.moves_left == lczero::MovesLeftHead::kPresent) {
      const int channels = std::min(shape_.summary_channels, kMovesLeftChannels);
      const Tensor plies = BoardSummary(root_ / "moves_left", x, channels, 1, kTypicalPliesLeft);
      outputs.moves_left = graph::Activate(Activation::kRelu, plies).id;
    }
    return outputs;
  }

 private:
  // A file has either one head of a kind, or several by name.
  Scope HeadScope(const std::string& kind, std::string name, const std::string& usual) {
    const Scope several = root_ / (kind + "_heads");
    if (name.empty()) name = usual;
    if (name == usual && !several.Has(false)) return root_ / kind;
    const bool is_name = name != "emb" && name.find('/') == std::string::npos;
    const bool found = is_name && (several / name).Has(false);
    builder_.Require(found, absl::StrCat("it has no ", kind, " head named '", name, "'"));
    return found ? several / name : root_ / kind;
  }

  Activation Resolve(lczero::LayerActivation stored) {
    // In the order of the file's numbers.
    const std::array functions{activation_,       Activation::kMish,  Activation::kRelu,
                               Activation::kNone, Activation::kTanh,  Activation::kSigmoid,
                               Activation::kSelu, Activation::kSwish, Activation::kSquaredRelu};
    const auto number = static_cast<size_t>(stored);
    builder_.Require(
        number < functions.size(),
        absl::StrCat("an activation has the unknown number ", static_cast<int>(stored)));
    return functions[number % functions.size()];
  }

  EncoderStyle Style(const Scope& scope) {
    const auto heads = file_.head_counts.find((scope / "heads").path);
    return {.heads = heads == file_.head_counts.end() ? 0 : heads->second,
            .ffn_activation =
                header_.is_transformer() ? Resolve(header_.ffn_activation) : Activation::kSelu,
            .smolgen_activation = Resolve(header_.smolgen_activation)};
  }

  Tensor Activate(Tensor x) const { return graph::Activate(activation_, x); }
  // One row, with one whole channel after another.
  static Tensor Flatten(Tensor x) { return Reshape(Transpose(x), 1); }

  Tensor Body() {
    if (!header_.is_transformer()) {
      return ResidualTower(root_, builder_.input(), shape_, activation_);
    }
    const bool dense = header_.embedding == lczero::Embedding::kDense;
    return Transformer(root_, builder_.input(), shape_, activation_, dense, Style(root_));
  }

  // The value and moves-left heads.
  Tensor BoardSummary(const Scope& scope, Tensor x, int channels, int outputs, float start) {
    x = header_.is_transformer() ? Reshape(Activate(Linear(scope / "emb", x, channels)), 1)
                                 : Flatten(Activate(ConvNorm(scope / "conv", x, channels, {})));
    x = Activate(Linear(scope / "fc1", x, shape_.summary_hidden));
    x = Linear(scope / "fc2", x, outputs,
               {.start = LinearOptions::kQuietStart, .start_bias = start});
    RequireChannels(scope, x, x.shape.channels == outputs, outputs);
    return x;
  }

  std::vector<Lookup> Policy(const Scope& scope, Tensor x) {
    if (header_.policy == lczero::PolicyHead::kAttention) return AttentionPolicy(scope, x);
    if (header_.policy == lczero::PolicyHead::kConvolution) return ConvolutionalPolicy(scope, x);
    return ClassicalPolicy(scope, x);
  }

  // A head without this layer shares that of all heads, or that of the single-head layout.
  Tensor PolicyEmbedding(const Scope& scope, Tensor x, int channels) {
    if ((scope / "emb").Has(true)) return Linear(scope / "emb", x, channels);
    const Scope shared = root_ / "policy_heads/emb";
    return Linear(shared.Has(false) ? shared : root_ / "policy/emb", x, channels);
  }

  std::vector<Lookup> ClassicalPolicy(const Scope& scope, Tensor x) {
    constexpr int kChannels = 2;  // As in AlphaGo Zero.
    x = Flatten(Activate(ConvNorm(scope / "conv", x, kChannels, {})));
    x = PolicyEmbedding(scope, x, kPolicySize);
    RequireChannels(scope, x, x.shape.channels == kPolicySize, kPolicySize);
    Lookup in_order{x.id, std::vector<int>(kPolicySize)};
    std::iota(in_order.places.begin(), in_order.places.end(), 0);
    return {in_order};
  }

  std::vector<Lookup> ConvolutionalPolicy(const Scope& scope, Tensor x) {
    constexpr int kPaddedPlanes = 80;  // lc0 expects this many.
    x = Activate(ConvNorm(scope / "conv1", x, shape_.channels, {.kernel = 3}));
    x = Linear(scope / "conv", x, kPaddedPlanes,
               {.kernel = 3, .start = LinearOptions::kQuietStart});
    if ((scope / "conv/means").Has(false)) x = BatchNorm(scope / "conv", x);
    RequireChannels(scope, x, x.shape.channels >= kPolicyPlanes, kPolicyPlanes);
    return PolicyFromPlanes(x);
  }

  std::vector<Lookup> AttentionPolicy(const Scope& scope, Tensor x) {
    constexpr LinearOptions kPlain{.gain = LinearOptions::kPlainGain};
    NetworkShape stack = shape_;
    stack.encoders = shape_.policy_encoders;
    stack.smolgen = 0;
    x = graph::Activate(header_.is_transformer() ? activation_ : Activation::kSelu,
                        PolicyEmbedding(scope, x, shape_.channels));
    x = Encoders(scope / "encoder", x, stack, Style(scope));
    const Tensor queries = Linear(scope / "q", x, shape_.channels, kPlain);
    const Tensor keys = Linear(scope / "k", x, shape_.channels, kPlain);
    builder_.Require(queries.shape == keys.shape,
                     "the policy head's queries and keys differ in size");
    const Tensor pairs = PairwiseDots(queries, keys);
    return PolicyFromPairs(pairs, Project(scope / "promotion", keys, kPromotionBonuses));
  }

  void RequireChannels(const Scope& head, Tensor x, bool enough, int wanted) {
    builder_.Require(enough, absl::StrCat("the ", head.path, " head has ", x.shape.channels,
                                          " outputs instead of ", wanted));
  }

  graph::Builder& builder_;
  const lczero::NetworkFile& file_;
  const NetworkShape& shape_;
  const lczero::Header& header_ = file_.header;
  const Scope root_ = builder_.root();
  const Activation activation_ = header_.activation == lczero::DefaultActivation::kMish
                                     ? Activation::kMish
                                     : Activation::kRelu;
};

}  // namespace

graph::Outputs Lc0Architecture(graph::Builder& builder, const lczero::NetworkFile& file,
                               const NetworkShape& shape_if_new, const HeadChoice& heads) {
  return Architecture(builder, file, shape_if_new).Build(heads);
}

std::vector<Lookup> PolicyFromPlanes(Tensor planes) {
  Lookup logits{planes.id, {}};
  for (const chess::Move move : PolicyMoves()) {
    logits.places.push_back(move.from() * planes.shape.channels + PolicyPlane(move));
  }
  return {logits};
}

std::vector<Lookup> PolicyFromPairs(Tensor pairs, Tensor promotions) {
  Lookup squares{pairs.id, {}}, piece{promotions.id, {}}, any_piece{promotions.id, {}};
  for (const chess::Move move : PolicyMoves()) {
    const bool promotes = move.kind() == chess::Move::kPromotion;
    const int bonuses = move.to() * kPromotionBonuses;
    squares.places.push_back(move.from() * kSquares + move.to());
    piece.places.push_back(promotes ? bonuses + chess::kQueen - move.promotion() : Lookup::kNone);
    any_piece.places.push_back(promotes ? bonuses + kPromotionBonuses - 1 : Lookup::kNone);
  }
  return {squares, piece, any_piece};
}

}  // namespace salvo
