#include "neural/models/network.h"

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "lczero/gzip_file.h"
#include "neural/encoding/policy_index.h"
#include "neural/models/architecture.h"
#include "neural/models/network_discovery.h"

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
    return absl::UnimplementedError("wrapped ONNX models are not supported");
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
  if (path != kBuiltInNetwork) return lczero::ReadNetworkFile(path);
  return lczero::ParseNetworkFile(lczero::Gunzip(BuiltInNetworkBytes()));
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
