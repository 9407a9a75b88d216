// salvo describenet
#include <algorithm>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "cli/subcommands.h"
#include "lczero/format_names.h"
#include "neural/models/network_discovery.h"
#include "neural/models/onnx_network.h"

namespace salvo {
namespace {

void PrintHeading(const std::string& title) {
  std::cout << '\n' << title << '\n' << std::string(title.size(), '~') << '\n';
}

void PrintRow(const char* name, const absl::AlphaNum& value) {
  std::cout << absl::StrFormat("%28s: %s\n", name, value.Piece());
}

void PrintFormat(const lczero::Header& header) {
  PrintHeading("Format");
  PrintRow("Input", lczero::NameOf(header.input, lczero::kInputNames));
  PrintRow("Network", NameOf(header.structure, lczero::kStructureNames));
  PrintRow("Policy", NameOf(header.policy, lczero::kPolicyNames));
  PrintRow("Value", NameOf(header.value, lczero::kValueNames));
  PrintRow("MLH", NameOf(header.moves_left, lczero::kMovesLeftNames));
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

void PrintTensors(const OnnxNetwork& network) {
  PrintHeading("ONNX interface");
  PrintRow("Data type", NameOf(network.input.type));
  PrintRow("Input planes", network.input.name);
  PrintRow("Output Policy", network.outputs[0].name);
  PrintRow(network.traits.has_wdl ? "Output WDL" : "Output Value", network.outputs[1].name);
  if (network.traits.has_moves_left) PrintRow("Output MLH", network.outputs[2].name);
}

// Prints nothing for a file that cannot be played.
absl::Status Describe(lczero::NetworkFile file) {
  const lczero::NetworkFile facts{file.header, file.min_version, file.license, {}};
  const auto print_facts = [&] {
    PrintHeading("General");
    const auto [major, minor, patch] = facts.min_version;
    PrintRow("Minimal Lc0 version", absl::StrFormat("v%d.%d.%d", major, minor, patch));
    if (!facts.license.empty()) PrintRow("License", facts.license);
    PrintFormat(facts.header);
  };
  if (file.header.structure == lczero::Structure::kOnnx) {
    ASSIGN_OR_RETURN(const OnnxNetwork network, OnnxNetwork::Of(std::move(file)));
    print_facts();
    PrintTensors(network);
  } else {
    size_t parameters = 0;
    for (const auto& [name, values] : file.tensors) parameters += values.size();
    ASSIGN_OR_RETURN(const Network network, BuildNetwork(std::move(file)));
    print_facts();
    PrintSizes(network, parameters);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status RunDescribeNet(const Invocation& invocation) {
  std::string path = kDiscoverNetwork;
  OptionSet options;
  options.Add({"weights", "", 'w'}, path, "The network, an lc0 .pb.gz or .pb file.");
  if (const auto exit = invocation.Parse(options)) return *exit;
  if (path == kDiscoverNetwork) path = DiscoverNetwork();

  absl::StatusOr<lczero::NetworkFile> file = ReadNetwork(path);
  const absl::Status status = file.ok() ? Describe(*std::move(file)) : file.status();
  return status.ok() ? status : NetworkError(path, status);
}

}  // namespace salvo
