#include "neural/models/network.h"

#include <filesystem>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "lczero/gzip_file.h"
#include "neural/encoding/policy_index.h"
#include "neural/models/architecture.h"
#include "neural/models/network_discovery.h"
#include "neural/models/onnx_network.h"

namespace salvo {
namespace {

template <typename Enum>
absl::Status RequireKnown(const char* what, Enum value, std::initializer_list<Enum> known) {
  if (std::ranges::count(known, value) > 0) return absl::OkStatus();
  return absl::UnimplementedError(
      absl::StrCat("its ", what, " has the unknown number ", static_cast<int>(value)));
}

absl::Status CheckSupported(const lczero::Header& header) {
  using lczero::PolicyHead;
  using lczero::Structure;
  if (header.structure == Structure::kOnnx) {
    return absl::UnimplementedError(
        "it is an ONNX model, which can be played with but has no layers to train");
  }
  RETURN_IF_ERROR(RequireKnown(
      "structure", header.structure,
      {Structure::kTower, Structure::kSeTower, Structure::kTransformer, Structure::kMultiHead}));
  RETURN_IF_ERROR(
      RequireKnown("policy head", header.policy,
                   {PolicyHead::kClassical, PolicyHead::kConvolution, PolicyHead::kAttention}));
  if (header.is_transformer()) {
    if (header.policy != PolicyHead::kAttention) {
      return absl::UnimplementedError("a transformer needs an attention policy head");
    }
    RETURN_IF_ERROR(RequireKnown("embedding", header.embedding,
                                 {lczero::Embedding::kMap, lczero::Embedding::kDense}));
  }
  RETURN_IF_ERROR(RequireKnown("value head", header.value,
                               {lczero::ValueHead::kScalar, lczero::ValueHead::kWdl}));
  RETURN_IF_ERROR(RequireKnown("moves-left head", header.moves_left,
                               {lczero::MovesLeftHead::kNone, lczero::MovesLeftHead::kPresent}));
  return RequireKnown("activation", header.activation,
                      {lczero::DefaultActivation::kRelu, lczero::DefaultActivation::kMish});
}

// The policy's later terms are wanted only for rare moves, and do not count.
int64_t CountMultiplyAdds(const graph::Graph& graph) {
  const auto later_terms = std::span(graph.outputs.policy).subspan(1);
  int64_t count = 0;
  for (graph::TensorId id = 0; id < graph.size(); ++id) {
    if (std::ranges::count(later_terms, id, &graph::Lookup::tensor) > 0) continue;
    const int64_t rows = graph.shape(id).rows;
    if (graph.At<graph::op::Linear>(id)) count += rows * graph.shape(graph.InputOf(id, 1)).size();
    if (graph.At<graph::op::Attention>(id)) count += 2 * rows * graph.shape(id).size();
  }
  return count;
}

// What a look at the start takes from a pipe would be gone.
bool CanBeReadTwice(const std::string& path) {
  std::error_code ignored;
  return path != kBuiltInNetwork && std::filesystem::is_regular_file(path, ignored);
}

// A model opens with the version of its format: field 1, and a small number.
bool LooksLikeBareModel(const std::string& path) {
  const absl::StatusOr<std::string> start = lczero::ReadInflated(path, 2);
  return start.ok() && *start > "\x08" && *start < "\x08\x20";
}

}  // namespace

Network Network::Of(graph::Graph graph, const InputFormat& input) {
  const graph::Outputs& outputs = graph.outputs;
  const graph::Shape value = graph.shape(outputs.value);
  SALVO_ASSERT(graph.shape(graph::Graph::kInput) == kInputShape && !outputs.policy.empty());
  SALVO_ASSERT(value.rows == 1 && (value.channels == 1 || value.channels == 3));
  SALVO_ASSERT(!outputs.moves_left || graph.shape(*outputs.moves_left).size() == 1);
  for (const graph::Lookup& term : outputs.policy) SALVO_ASSERT(term.places.size() == kPolicySize);
  return {{input, value.channels == 3, outputs.moves_left.has_value(), CountMultiplyAdds(graph)},
          std::move(graph)};
}

absl::StatusOr<Network> BuildNetwork(lczero::NetworkFile file, const HeadChoice& heads) {
  RETURN_IF_ERROR(CheckSupported(file.header));
  const std::optional<InputFormat> input = InputFormat::FromNumber(file.header.input);
  if (!input) return RequireKnown("input format", file.header.input, {});
  graph::Builder builder(kInputShape, std::move(file.tensors));
  graph::Outputs outputs = Lc0Architecture(builder, file, {}, heads);
  ASSIGN_OR_RETURN(graph::Graph graph, std::move(builder).Finish(std::move(outputs)));
  return Network::Of(std::move(graph), *input);
}

absl::StatusOr<lczero::NetworkFile> ReadNetwork(const std::string& path) {
  if (path == kBuiltInNetwork)
    return lczero::ParseNetworkFile(lczero::Gunzip(BuiltInNetworkBytes()));
  if (!CanBeReadTwice(path) || !LooksLikeBareModel(path)) return lczero::ReadNetworkFile(path);
  ASSIGN_OR_RETURN(std::string bytes, ReadBareModel(path));
  return WrapModel({std::move(bytes)});
}

absl::StatusOr<std::string> ReadBareModel(const std::string& path) {
  ASSIGN_OR_RETURN(std::string bytes, lczero::ReadInflated(path, lczero::kMaxNetworkBytes));
  if (bytes.size() < lczero::kMaxNetworkBytes) return bytes;
  return absl::ResourceExhaustedError("it is over the limit of 2 GiB");
}

bool HoldsOnnxModel(const std::string& path) {
  return CanBeReadTwice(path) && (LooksLikeBareModel(path) || lczero::LooksLikeWrappedModel(path));
}

absl::StatusOr<Network> LoadNetwork(const std::string& path, const HeadChoice& heads) {
  absl::StatusOr<lczero::NetworkFile> file = ReadNetwork(path);
  if (!file.ok()) return NetworkError(path, file.status());
  absl::StatusOr<Network> network = BuildNetwork(*std::move(file), heads);
  if (!network.ok()) return NetworkError(path, network.status());
  return network;
}

absl::Status NetworkError(const std::string& path, const absl::Status& cause) {
  return {cause.code(), absl::StrCat("cannot load the network '", path, "': ", cause.message())};
}

}  // namespace salvo
