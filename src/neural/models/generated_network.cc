#include "neural/models/generated_network.h"

#include <cmath>
#include <random>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "neural/encoding/policy_index.h"

namespace salvo {
namespace {

class NetworkGenerator {
 public:
  explicit NetworkGenerator(const NetworkShape& shape) : shape_(shape), width_(shape.channels) {}

  lczero::NetworkFile Run() && {
    WriteHeader();
    if (!is_transformer() || shape_.blocks > 0) Tower();
    if (is_transformer()) Transformer();
    PolicyHead();
    BoardSummary("value", shape_.summary_channels, shape_.wdl ? 3 : 1);
    if (shape_.moves_left) {
      BoardSummary("moves_left", std::min(shape_.summary_channels, 8), 1);
      file_.tensors["moves_left/fc2/biases"] = {40};
    }
    return std::move(file_);
  }

 private:
  bool is_transformer() const { return shape_.encoders > 0; }

  void WriteHeader() {
    lczero::Header& header = file_.header;
    header.input = shape_.input_format;
    if (shape_.se_hidden > 0) header.structure = lczero::Structure::kSeTower;
    if (is_transformer()) header.structure = lczero::Structure::kTransformer;
    if (!shape_.classical_policy) header.policy = lczero::PolicyHead::kConvolution;
    if (is_transformer() || shape_.attention_policy) header.policy = lczero::PolicyHead::kAttention;
    if (shape_.wdl) header.value = lczero::ValueHead::kWdl;
    if (shape_.moves_left) header.moves_left = lczero::MovesLeftHead::kPresent;
    if (shape_.mish) header.activation = lczero::DefaultActivation::kMish;
    if (shape_.dense_position > 0) header.embedding = lczero::Embedding::kDense;
    header.ffn_activation = shape_.ffn_activation;
    if (shape_.smolgen > 0) header.smolgen_activation = lczero::LayerActivation::kSwish;
  }

  void Tower() {
    Normalised("input", 9 * kInputPlanes, width_);
    BalancePlanes("input/weights", kInputPlanes, 9);
    for (int block = 0; block < shape_.blocks; ++block) {
      const std::string scope = absl::StrCat("residual/", block);
      Normalised(scope + "/conv1", 9 * width_, width_);
      Normalised(scope + "/conv2", 9 * width_, width_);
      // Otherwise the values would grow with every block, past the range of fp16.
      for (float& gamma : file_.tensors[scope + "/conv2/gammas"]) {
        gamma /= std::sqrt(static_cast<float>(shape_.blocks));
      }
      if (shape_.se_hidden == 0) continue;
      Linear(scope + "/se/squeeze", width_, shape_.se_hidden);
      Linear(scope + "/se/excite", shape_.se_hidden, 2 * width_);
    }
  }

  void Transformer() {
    const bool dense = shape_.dense_position > 0;
    if (shape_.blocks > 0) {
      Linear("embedding/dense", width_, width_);
    } else {
      const int features = kInputPlanes + (dense ? shape_.dense_position : kSquares);
      if (dense) Linear("embedding/position", 12 * kSquares, shape_.dense_position * kSquares);
      Linear("embedding/dense", features, width_);
      BalancePlanes("embedding/dense/weights", features, 1);
    }
    Fill("embedding/gates/scales", kSquares * width_, 1, 0.3f);
    Fill("embedding/gates/shifts", kSquares * width_, 0, 0.2f);
    if (dense) {
      ScaleAndShift("embedding/norm1", width_);
      FeedForward("embedding");
    }
    if (shape_.smolgen > 0) Weights("smolgen", shape_.smolgen, kSquares * kSquares, kEven);
    Encoders("", shape_.encoders, shape_.smolgen > 0);
  }

  void Encoders(const std::string& prefix, int count, bool with_smolgen) {
    const int depth = shape_.heads * shape_.head_size;
    if (count > 0) file_.head_counts[prefix + "heads"] = shape_.heads;
    for (int index = 0; index < count; ++index) {
      const std::string scope = absl::StrCat(prefix, "encoder/", index);
      for (const char* part : {"q", "k", "v"}) {
        Linear(scope + "/attention/" + part, width_, depth, kEven);
      }
      Linear(scope + "/attention/out", depth, width_, kEven);
      if (with_smolgen) Smolgen(scope + "/attention/smolgen");
      ScaleAndShift(scope + "/norm1", width_);
      FeedForward(scope);
    }
  }

  void Smolgen(const std::string& scope) {
    const int compressed = (shape_.smolgen + 7) / 8;
    Weights(scope + "/compress", width_, compressed, kEven);
    Linear(scope + "/dense1", kSquares * compressed, shape_.smolgen);
    ScaleAndShift(scope + "/norm1", shape_.smolgen);
    Linear(scope + "/dense2", shape_.smolgen, shape_.heads * shape_.smolgen);
    ScaleAndShift(scope + "/norm2", shape_.heads * shape_.smolgen);
  }

  void FeedForward(const std::string& scope) {
    Linear(scope + "/ffn/dense1", width_, shape_.ffn_channels);
    Linear(scope + "/ffn/dense2", shape_.ffn_channels, width_, kEven);
    ScaleAndShift(scope + "/norm2", width_);
  }

  void PolicyHead() {
    if (file_.header.policy == lczero::PolicyHead::kAttention) {
      Linear("policy/emb", width_, width_);
      Encoders("policy/", shape_.policy_encoders, /*with_smolgen=*/false);
      Linear("policy/q", width_, width_, kEven);
      Linear("policy/k", width_, width_, kEven);
      Weights("policy/promotion", width_, 4, kEven);
    } else if (shape_.classical_policy) {
      Normalised("policy/conv", width_, 2);
      Linear("policy/emb", 2 * kSquares, kPolicySize);
    } else {
      Normalised("policy/conv1", 9 * width_, width_);
      Linear("policy/conv", 9 * width_, 80);
    }
  }

  void BoardSummary(const std::string& scope, int channels, int outputs) {
    if (is_transformer()) {
      Linear(scope + "/emb", width_, channels);
    } else {
      Normalised(scope + "/conv", width_, channels);
    }
    Linear(scope + "/fc1", channels * kSquares, shape_.summary_hidden);
    Linear(scope + "/fc2", shape_.summary_hidden, outputs);
  }

  // The pieces are few, and the clock can be large. Neither may drown out the rest.
  void BalancePlanes(const std::string& name, size_t features, size_t taps) {
    std::vector<float>& weights = file_.tensors[name];
    for (size_t i = 0; i < weights.size(); ++i) {
      const size_t plane = i / taps % features;
      weights[i] *= plane < kHistoryPlanes ? 3 : (plane == kClockPlane ? 0.1f : 1);
    }
  }

  // Gains in variance: an activation halves it again.
  static constexpr float kEven = 1;
  static constexpr float kRectified = 2;

  void Weights(const std::string& scope, int inputs, int outputs, float gain) {
    Fill(scope + "/weights", inputs * outputs, 0, std::sqrt(3 * gain / static_cast<float>(inputs)));
  }

  void Linear(const std::string& scope, int inputs, int outputs, float gain = kRectified) {
    Weights(scope, inputs, outputs, gain);
    Fill(scope + "/biases", outputs, 0.1f, 0.2f);
  }

  void Normalised(const std::string& scope, int inputs, int outputs) {
    Linear(scope, inputs, outputs);
    Fill(scope + "/means", outputs, 0, 0.2f);
    Fill(scope + "/variances", outputs, 1, 0.5f);
    ScaleAndShift(scope, outputs);
  }

  void ScaleAndShift(const std::string& scope, int channels) {
    Fill(scope + "/gammas", channels, 1, 0.3f);
    Fill(scope + "/betas", channels, 0, 0.2f);
  }

  void Fill(const std::string& name, int count, float centre, float reach) {
    std::uniform_real_distribution<float> uniform(centre - reach, centre + reach);
    std::vector<float>& values = file_.tensors[name];
    for (int i = 0; i < count; ++i) values.push_back(uniform(random_));
  }

  const NetworkShape& shape_;
  int width_;
  lczero::NetworkFile file_;
  std::mt19937 random_{shape_.seed};
};

}  // namespace

absl::StatusOr<NetworkShape> ParseShape(const std::string& text) {
  const std::string lower = absl::AsciiStrToLower(text);
  const std::pair<std::string, std::string> sizes =
      absl::StrSplit(absl::StripPrefix(lower, "t"), absl::MaxSplits('x', 1));
  NetworkShape shape{.summary_channels = 32, .summary_hidden = 128};
  if (!absl::SimpleAtoi(sizes.first, &shape.blocks) ||
      !absl::SimpleAtoi(sizes.second, &shape.channels) || shape.blocks < 0 || shape.blocks > 64 ||
      shape.channels < 1 || shape.channels > 1024 ||
      shape.blocks * shape.channels * shape.channels > 64 * 768 * 768) {
    return absl::InvalidArgumentError(absl::StrCat(
        "--shape must be like 20x256 or t10x256, up to 64x768 or 36x1024, not '", text, "'"));
  }
  shape.se_hidden = std::clamp(shape.channels / 4, 1, 32);
  if (!lower.starts_with('t')) return shape;
  shape.encoders = std::max(std::exchange(shape.blocks, 0), 1);
  shape.head_size = std::min(shape.channels, 32);
  shape.heads = (shape.channels + 31) / 32;
  shape.ffn_channels = 4 * shape.channels;
  shape.smolgen = std::min(shape.channels, 256);
  shape.mish = true;
  return shape;
}

lczero::NetworkFile GenerateNetworkFile(const NetworkShape& shape) {
  return NetworkGenerator(shape).Run();
}

Network GenerateNetwork(const NetworkShape& shape) {
  return BuildNetwork(GenerateNetworkFile(shape)).value();
}

}  // namespace salvo
