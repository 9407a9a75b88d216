#include "neural/models/generated_network.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "neural/models/architecture.h"

namespace salvo {
namespace {

lczero::Header HeaderFor(const NetworkShape& shape) {
  lczero::Header header{.input = shape.input_format, .ffn_activation = shape.ffn_activation};
  if (shape.se_hidden > 0) header.structure = lczero::Structure::kSeTower;
  if (shape.encoders > 0) header.structure = lczero::Structure::kTransformer;
  if (!shape.classical_policy) header.policy = lczero::PolicyHead::kConvolution;
  if (shape.encoders > 0 || shape.attention_policy) header.policy = lczero::PolicyHead::kAttention;
  if (shape.wdl) header.value = lczero::ValueHead::kWdl;
  if (shape.moves_left) header.moves_left = lczero::MovesLeftHead::kPresent;
  if (shape.mish) header.activation = lczero::DefaultActivation::kMish;
  if (shape.dense_position > 0) header.embedding = lczero::Embedding::kDense;
  if (shape.smolgen > 0) header.smolgen_activation = lczero::LayerActivation::kSwish;
  return header;
}

lczero::NetworkFile Generate(const NetworkShape& shape, bool noise_only) {
  lczero::NetworkFile file;
  file.header = HeaderFor(shape);
  if (shape.encoders > 0) file.head_counts["heads"] = shape.heads;
  if (shape.policy_encoders > 0) file.head_counts["policy/heads"] = shape.heads;
  graph::Builder builder(kInputShape, graph::Seed{shape.seed, noise_only});
  graph::Outputs outputs = Lc0Architecture(builder, file, shape);
  file.tensors = std::move(builder).Finish(std::move(outputs)).value().TakeParameters();
  return file;
}

}  // namespace

absl::StatusOr<NetworkShape> ParseShape(const std::string& text) {
  // The limits keep a network within what its file can hold.
  constexpr int kMaxBlocks = 64;
  constexpr int kMaxChannels = 1024;
  constexpr int kMaxVolume = kMaxBlocks * 768 * 768;
  // The other sizes are those of lc0's own networks, or smaller for a narrow one.
  constexpr int kHeadSize = 32;
  const std::string lower = absl::AsciiStrToLower(text);
  if (lower == "bt4") {
    return NetworkShape{.blocks = 0,
                        .channels = 1024,
                        .mish = true,
                        .encoders = 15,
                        .heads = 32,
                        .head_size = kHeadSize,
                        .ffn_channels = 1536,
                        .smolgen = 256,
                        .dense_position = 512,
                        .summary_channels = 128,
                        .summary_hidden = 128};
  }
  const bool lean = lower.starts_with('a');
  const std::pair<std::string, std::string> sizes =
      absl::StrSplit(absl::StripPrefix(lower, lean ? "a" : "t"), absl::MaxSplits('x', 1));
  // The usual heads would take over half of a narrow tower's weights.
  NetworkShape shape{.attention_policy = lean,
                     .summary_channels = lean ? 16 : 32,
                     .summary_hidden = lean ? 64 : 128};
  if (!absl::SimpleAtoi(sizes.first, &shape.blocks) ||
      !absl::SimpleAtoi(sizes.second, &shape.channels) || shape.blocks < 0 ||
      shape.blocks > kMaxBlocks || shape.channels < 1 || shape.channels > kMaxChannels ||
      shape.blocks * shape.channels * shape.channels > kMaxVolume) {
    return absl::InvalidArgumentError(absl::StrCat(
        "--shape must be like 20x256, a4x32 or t10x256, up to 64x768 or 36x1024, not '", text,
        "'"));
  }
  shape.se_hidden = std::clamp(shape.channels / 4, 1, 32);
  if (!lower.starts_with('t')) return shape;
  shape.encoders = std::max(std::exchange(shape.blocks, 0), 1);
  shape.head_size = std::min(shape.channels, kHeadSize);
  shape.heads = (shape.channels + kHeadSize - 1) / kHeadSize;
  shape.ffn_channels = 4 * shape.channels;
  shape.smolgen = std::min(shape.channels, 256);
  shape.mish = true;
  return shape;
}

lczero::NetworkFile NewNetwork(const NetworkShape& shape) {
  return Generate(shape, /*noise_only=*/false);
}

lczero::NetworkFile GenerateNetworkFile(const NetworkShape& shape) {
  return Generate(shape, /*noise_only=*/true);
}

Network GenerateNetwork(const NetworkShape& shape) {
  return BuildNetwork(GenerateNetworkFile(shape)).value();
}

}  // namespace salvo
