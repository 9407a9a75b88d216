#include "neural/models/network.h"

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "lczero/gzip_file.h"
#include "neural/models/architecture.h"
#include "neural/models/network_discovery.h"

namespace salvo {
namespace {

template <typename Enum>
absl::Status RequireKnown(const char* what, Enum value, std::initializer_list<Enum> known) {
  for (const Enum candidate : known) {
    if (value == candidate) return absl::OkStatus();
  }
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

int64_t CountMultiplyAdds(const Graph& graph, const Parameters& parameters) {
  int64_t count = 0;
  for (const Graph::Node& node : graph.nodes) {
    const auto* linear = std::get_if<op::Linear>(&node.operation);
    if (linear) count += std::ssize(parameters.at(linear->weights)) * node.shape.rows;
    if (std::holds_alternative<op::Attention>(node.operation)) {
      count += int64_t{2} * kSquares * node.shape.size();
    }
  }
  return count;
}

}  // namespace

absl::StatusOr<Network> BuildNetwork(lczero::NetworkFile file, const HeadChoice& heads) {
  RETURN_IF_ERROR(CheckSupported(file.header));
  const std::optional<InputFormat> input = InputFormat::FromNumber(file.header.input);
  if (!input) return RequireKnown("input format", file.header.input, {});
  ASSIGN_OR_RETURN(Graph graph, BuildGraph(file, heads));
  const NetworkTraits traits{.input = *input,
                             .has_wdl = file.header.value == lczero::ValueHead::kWdl,
                             .has_moves_left = graph.outputs.moves_left.has_value(),
                             .multiply_adds = CountMultiplyAdds(graph, file.tensors)};
  return Network{traits, std::move(graph), std::move(file.tensors)};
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
