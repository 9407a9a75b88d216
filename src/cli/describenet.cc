// salvo describenet
#include <algorithm>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "cli/subcommands.h"
#include "neural/models/network.h"
#include "neural/models/network_discovery.h"

namespace salvo {
namespace {

void PrintHeading(const std::string& title) {
  std::cout << '\n' << title << '\n' << std::string(title.size(), '~') << '\n';
}

void PrintRow(const char* name, const absl::AlphaNum& value) {
  std::cout << absl::StrFormat("%28s: %s\n", name, value.Piece());
}

std::string InputName(int format) {
  constexpr std::array kNames{"CLASSICAL_112_PLANE", "112_WITH_CASTLING_PLANE",
                              "112_WITH_CANONICALIZATION", "112_WITH_CANONICALIZATION_HECTOPLIES",
                              "112_WITH_CANONICALIZATION_V2"};
  // See InputFormat::FromNumber.
  return absl::StrCat("INPUT_", kNames[format % 128 - 1], format > 128 ? "_ARMAGEDDON" : "");
}

// In lc0's words, which scripts look for.
void PrintFormat(const lczero::Header& header) {
  PrintHeading("Format");
  PrintRow("Input", InputName(header.input));
  constexpr std::array kStructures{
      "NETWORK_CLASSICAL_WITH_HEADFORMAT", "NETWORK_SE_WITH_HEADFORMAT", "NETWORK_ONNX",
      "NETWORK_ATTENTIONBODY_WITH_HEADFORMAT", "NETWORK_ATTENTIONBODY_WITH_MULTIHEADFORMAT"};
  constexpr std::array kPolicies{"POLICY_CLASSICAL", "POLICY_CONVOLUTION", "POLICY_ATTENTION"};
  PrintRow("Network", kStructures[static_cast<int>(header.structure) - 3]);
  PrintRow("Policy", kPolicies[static_cast<int>(header.policy) - 1]);
  PrintRow("Value", header.value == lczero::ValueHead::kWdl ? "VALUE_WDL" : "VALUE_CLASSICAL");
  PrintRow("MLH",
           header.moves_left == lczero::MovesLeftHead::kNone ? "MOVES_LEFT_NONE" : "MOVES_LEFT_V1");
  PrintRow("Default activation", header.activation == lczero::DefaultActivation::kMish
                                     ? "DEFAULT_ACTIVATION_MISH"
                                     : "DEFAULT_ACTIVATION_RELU");
}

void PrintSizes(const Network& network, size_t parameters) {
  std::map<std::string, size_t> tensors;  // Their sizes.
  for (const graph::Node& node : network.graph.nodes) {
    const auto* parameter = std::get_if<graph::op::Parameter>(&node.operation);
    if (parameter) tensors[parameter->name] = parameter->dimensions.size();
  }
  const auto count = [&](const std::string& scope, const std::string& part) {
    return std::ranges::count_if(tensors, [&](const auto& tensor) {
      return tensor.first.starts_with(scope) && tensor.first.ends_with(part);
    });
  };
  PrintHeading("Weights");
  if (tensors.contains("input/biases")) {
    PrintRow("Blocks", count("residual/", "/conv1/weights"));
    PrintRow("SE blocks", count("residual/", "/se/excite/weights"));
    PrintRow("Filters", tensors.at("input/biases"));
  }
  if (tensors.contains("embedding/dense/biases")) {
    PrintRow("Encoders", count("encoder/", "/attention/out/weights"));
    PrintRow("Embedding size", tensors.at("embedding/dense/biases"));
    PrintRow("Smolgen", tensors.contains("smolgen/weights") ? "yes" : "no");
  }
  PrintRow("Parameters", parameters);
  PrintRow("Multiply-adds a position", network.traits.multiply_adds);
}

}  // namespace

absl::Status RunDescribeNet(const Invocation& invocation) {
  std::string path = kDiscoverNetwork;
  OptionSet options;
  options.Add({"weights", "", 'w'}, path, "The network, an lc0 .pb.gz or .pb file.");
  if (const auto exit = invocation.Parse(options)) return *exit;
  if (path == kDiscoverNetwork) path = DiscoverNetwork();

  absl::StatusOr<lczero::NetworkFile> file = ReadNetwork(path);
  if (!file.ok()) return NetworkError(path, file.status());
  const lczero::NetworkFile facts{file->header, file->min_version, file->license, {}};
  size_t parameters = 0;
  for (const auto& [name, values] : file->tensors) parameters += values.size();
  const absl::StatusOr<Network> network = BuildNetwork(*std::move(file));
  if (!network.ok()) return NetworkError(path, network.status());

  PrintHeading("General");
  const lczero::Version& version = facts.min_version;
  PrintRow("Minimal Lc0 version",
           absl::StrFormat("v%d.%d.%d", version.major, version.minor, version.patch));
  if (!facts.license.empty()) PrintRow("License", facts.license);
  PrintFormat(facts.header);
  PrintSizes(*network, parameters);
  return absl::OkStatus();
}

}  // namespace salvo
