#include "neural/models/architecture.h"

#include "absl/strings/str_cat.h"
#include "neural/encoding/policy_index.h"
#include "neural/models/residual_tower.h"
#include "neural/models/transformer.h"

namespace salvo {
namespace {

class Architecture {
 public:
  explicit Architecture(lczero::NetworkFile& file)
      : file_(file),
        header_(file.header),
        activation_(header_.activation == lczero::DefaultActivation::kMish ? Activation::kMish
                                                                           : Activation::kRelu),
        graph_(file.tensors) {}

  absl::StatusOr<Graph> Build(const HeadChoice& heads) && {
    const std::string policy = HeadScope("policy", heads.policy, "vanilla");
    const std::string value = HeadScope("value", heads.value, "winner");
    const TensorId x = header_.is_transformer()
                           ? Transformer(graph_, activation_,
                                         header_.embedding == lczero::Embedding::kDense, Style(""))
                           : ResidualTower(graph_, activation_);
    outputs_.value = BoardSummary(value, x, header_.value == lczero::ValueHead::kWdl ? 3 : 1);
    if (header_.moves_left == lczero::MovesLeftHead::kPresent) {
      outputs_.moves_left = graph_.Activate(Activation::kRelu, BoardSummary("moves_left", x, 1));
    }
    if (header_.policy == lczero::PolicyHead::kAttention) {
      AttentionPolicy(policy, x);
    } else if (header_.policy == lczero::PolicyHead::kConvolution) {
      ConvolutionalPolicy(policy, x);
    } else {
      ClassicalPolicy(policy, x);
    }
    return std::move(graph_).Finish(std::move(outputs_));
  }

 private:
  std::string HeadScope(const std::string& kind, std::string name, const std::string& usual) {
    if (name.empty()) name = usual;
    if (name == usual && !graph_.Has(kind + "_heads")) return kind;
    std::string scope = absl::StrCat(kind, "_heads/", name);
    const bool found = name != "emb" && name.find('/') == std::string::npos && graph_.Has(scope);
    graph_.Require(found, absl::StrCat("it has no ", kind, " head named '", name, "'"));
    return found ? scope : kind;
  }

  Activation Resolve(lczero::LayerActivation stored) {
    // In the order of the file's numbers.
    const std::array functions{activation_,       Activation::kMish,  Activation::kRelu,
                               Activation::kNone, Activation::kTanh,  Activation::kSigmoid,
                               Activation::kSelu, Activation::kSwish, Activation::kSquaredRelu};
    const auto number = static_cast<size_t>(stored);
    graph_.Require(number < functions.size(),
                   absl::StrCat("an activation has the unknown number ", static_cast<int>(stored)));
    return functions[number % functions.size()];
  }

  EncoderStyle Style(const std::string& prefix) {
    const auto heads = file_.head_counts.find(prefix + "heads");
    return {.heads = heads == file_.head_counts.end() ? 0 : heads->second,
            .ffn_activation =
                header_.is_transformer() ? Resolve(header_.ffn_activation) : Activation::kSelu,
            .smolgen_activation = Resolve(header_.smolgen_activation)};
  }

  TensorId Activate(TensorId x) { return graph_.Activate(activation_, x); }

  // The value and moves-left heads.
  TensorId BoardSummary(const std::string& scope, TensorId x, int outputs) {
    x = header_.is_transformer()
            ? graph_.Reshape(Activate(graph_.Linear(scope + "/emb", x)), 1)
            : graph_.Flatten(Activate(Convolve(graph_, scope + "/conv", x, 1)));
    x = graph_.Linear(scope + "/fc2", Activate(graph_.Linear(scope + "/fc1", x)));
    RequireChannels(scope, x, graph_.shape(x).channels == outputs, outputs);
    return x;
  }

  // A head without this layer shares that of all heads, or that of the single-head layout.
  TensorId PolicyEmbedding(const std::string& scope, TensorId x) {
    if (graph_.Has(scope + "/emb")) return graph_.Linear(scope + "/emb", x);
    return graph_.Linear(graph_.Has("policy_heads/emb") ? "policy_heads/emb" : "policy/emb", x);
  }

  void ClassicalPolicy(const std::string& scope, TensorId x) {
    x = PolicyEmbedding(scope, graph_.Flatten(Activate(Convolve(graph_, scope + "/conv", x, 1))));
    RequireChannels(scope, x, graph_.shape(x).channels == kPolicySize, kPolicySize);
    outputs_.policy = x;
    for (int index = 0; index < kPolicySize; ++index) outputs_.policy_places.push_back({0, index});
  }

  void ConvolutionalPolicy(const std::string& scope, TensorId x) {
    x = Convolve(graph_, scope + "/conv", Activate(Convolve(graph_, scope + "/conv1", x, 3)), 3);
    RequireChannels(scope, x, graph_.shape(x).channels >= kPolicyPlanes, kPolicyPlanes);
    outputs_.policy = x;
    for (const chess::Move move : PolicyMoves()) {
      outputs_.policy_places.push_back({move.from(), PolicyPlane(move)});
    }
  }

  void AttentionPolicy(const std::string& scope, TensorId x) {
    x = graph_.Activate(header_.is_transformer() ? activation_ : Activation::kSelu,
                        PolicyEmbedding(scope, x));
    x = Encoders(graph_, scope + "/encoder", x, Style(scope + "/"));
    const TensorId queries = graph_.Linear(scope + "/q", x);
    const TensorId keys = graph_.Linear(scope + "/k", x);
    outputs_.policy = graph_.PairLogits(scope + "/promotion", queries, keys);
    for (const chess::Move move : PolicyMoves()) {
      const int promotion = op::PairLogits::PromotionChannel(chess::FileOf(move.to()),
                                                             chess::kQueen - move.promotion());
      outputs_.policy_places.push_back(
          {move.from(), move.kind() == chess::Move::kPromotion ? promotion : move.to()});
    }
  }

  void RequireChannels(const std::string& head, TensorId x, bool enough, int wanted) {
    graph_.Require(enough, absl::StrCat("the ", head, " head has ", graph_.shape(x).channels,
                                        " outputs instead of ", wanted));
  }

  const lczero::NetworkFile& file_;
  const lczero::Header& header_;
  Activation activation_;
  GraphBuilder graph_;
  Outputs outputs_;
};

}  // namespace

absl::StatusOr<Graph> BuildGraph(lczero::NetworkFile& file, const HeadChoice& heads) {
  return Architecture(file).Build(heads);
}

}  // namespace salvo
