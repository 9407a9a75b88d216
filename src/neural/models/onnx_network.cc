#include "neural/models/onnx_network.h"

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "neural/encoding/planes.h"
#include "neural/encoding/policy_index.h"

namespace salvo {
namespace {

using onnx::Port;

constexpr char kInputFormatKey[] = "lc0_input_format";

// Whether it holds that many numbers for each position, however they are arranged.
bool HasSize(const Port& port, int size) {
  double product = 1;
  for (const int64_t dimension : port.dimensions) product *= static_cast<double>(dimension);
  return product == size;
}

// With no name to go by, it takes the first that fits and has no other use.
void FillIn(std::string& name, std::vector<Port>& unused, const auto& fits) {
  const auto port = std::ranges::find_if(unused, fits);
  if (!name.empty() || port == unused.end()) return;
  name = port->name;
  unused.erase(port);
}

absl::StatusOr<Port> FindPort(const std::vector<Port>& ports, const std::string& name,
                              const char* use, int size) {
  const auto port = std::ranges::find(ports, name, &Port::name);
  if (port == ports.end()) {
    const auto append = [](std::string* text, const Port& other) { *text += other.name; };
    return absl::InvalidArgumentError(absl::StrCat(
        "the ONNX model has no ", use,
        name.empty() ? absl::StrCat(" of size ", size) : " named '" + name + "'", " among ",
        absl::StrJoin(std::span(ports).first(std::min<size_t>(ports.size(), 16)), ", ", append)));
  }
  // Sizes that a model does not state are checked when it runs.
  if (!HasSize(*port, size) && !HasSize(*port, 0) && !port->dimensions.empty()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the ONNX model's ", use, " '", name, "' is [batch, ",
        absl::StrJoin(port->dimensions, ", "), "], and should have ", size, " numbers a position"));
  }
  if (!NameOf(port->type)) {
    return absl::UnimplementedError(
        absl::StrCat("the ONNX model's ", use, " '", name, "' is not f32, f16 or bf16"));
  }
  return *port;
}

}  // namespace

onnx::ExportOptions Lc0ExportOptions() {
  return {.input = "/input/planes",
          .policy = "/output/policy",
          .value = "",
          .moves_left = "/output/mlh"};
}

absl::StatusOr<lczero::NetworkFile> ExportNetwork(Network network, onnx::ExportOptions options) {
  const NetworkTraits& traits = network.traits;
  if (options.value.empty()) options.value = traits.has_wdl ? kOnnxWdlName : kOnnxValueName;
  options.metadata[kInputFormatKey] = absl::StrCat(traits.input.number);
  lczero::OnnxModel model{.policy = options.policy};
  (traits.has_wdl ? model.wdl : model.value) = options.value;
  ASSIGN_OR_RETURN(model.bytes, onnx::Export(std::move(network.graph), options));
  return WrapModel(std::move(model));
}

absl::StatusOr<lczero::NetworkFile> WrapModel(lczero::OnnxModel model) {
  ASSIGN_OR_RETURN(onnx::Signature signature, onnx::ReadSignature(model.bytes));
  std::vector<Port>& unused = signature.outputs;
  std::erase_if(unused, [&](const Port& port) {
    return std::ranges::count(std::array{model.policy, model.wdl, model.value, model.moves_left},
                              port.name);
  });
  const auto of_size = [](int size) {
    return [size](const Port& port) { return HasSize(port, size); };
  };
  const auto named = [](std::string word) {
    return [word](const Port& port) {
      return absl::StrContains(absl::AsciiStrToLower(port.name), word);
    };
  };
  FillIn(model.policy, unused, of_size(kPolicySize));
  FillIn(model.policy, unused, named("policy"));
  for (const char* word : {"mlh", "left"}) FillIn(model.moves_left, unused, named(word));
  if (model.value.empty()) FillIn(model.wdl, unused, of_size(3));
  if (model.value.empty()) FillIn(model.wdl, unused, named("wdl"));
  if (model.wdl.empty()) FillIn(model.value, unused, of_size(1));
  if (!signature.inputs.empty()) {
    if (model.input.empty()) model.input = signature.inputs[0].name;
    model.data_type = static_cast<int>(signature.inputs[0].type);
  }

  using lczero::ValueHead, lczero::MovesLeftHead;
  lczero::NetworkFile file{};
  file.header = {
      .structure = lczero::Structure::kOnnx,
      .value = model.wdl.empty() ? ValueHead::kScalar : ValueHead::kWdl,
      .moves_left = model.moves_left.empty() ? MovesLeftHead::kNone : MovesLeftHead::kPresent};
  const auto format = signature.metadata.find(kInputFormatKey);
  if (format != signature.metadata.end() && !absl::SimpleAtoi(format->second, &file.header.input)) {
    return absl::InvalidArgumentError(absl::StrCat("its ", kInputFormatKey, " is not a number"));
  }
  file.onnx = std::move(model);
  return file;
}

absl::StatusOr<OnnxNetwork> OnnxNetwork::Of(lczero::NetworkFile file) {
  lczero::OnnxModel& model = file.onnx;
  ASSIGN_OR_RETURN(const onnx::Signature signature, onnx::ReadSignature(model.bytes));
  const std::optional<InputFormat> format = InputFormat::FromNumber(file.header.input);
  if (!format) {
    return absl::UnimplementedError(
        absl::StrCat("its input format has the unknown number ", file.header.input));
  }
  if (signature.inputs.size() > 1) {
    return absl::InvalidArgumentError("the ONNX model takes other inputs besides the planes");
  }
  OnnxNetwork network{{*format, !model.wdl.empty(), !model.moves_left.empty()}, {}, {}, {}};
  ASSIGN_OR_RETURN(network.input,
                   FindPort(signature.inputs, model.input, "input", kInputPlanes * kSquares));
  const std::vector<int64_t>& planes = network.input.dimensions;
  if (HasSize(network.input, kInputPlanes * kSquares) &&
      planes != std::vector<int64_t>{kInputPlanes, 8, 8}) {
    return absl::InvalidArgumentError("the ONNX model's input must be [batch, 112, 8, 8]");
  }
  const auto add = [&](const std::string& name, const char* use, int size) -> absl::Status {
    ASSIGN_OR_RETURN(network.outputs.emplace_back(), FindPort(signature.outputs, name, use, size));
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(add(model.policy, "policy", kPolicySize));
  RETURN_IF_ERROR(network.traits.has_wdl ? add(model.wdl, "WDL", 3) : add(model.value, "value", 1));
  if (network.traits.has_moves_left) RETURN_IF_ERROR(add(model.moves_left, "moves left", 1));
  // An estimate: most weights are used once for each square.
  network.traits.multiply_adds = kSquares * (model.bytes.size() / SizeOf(network.input.type));
  network.model = std::move(model.bytes);
  return network;
}

absl::StatusOr<OnnxNetwork> OnnxNetwork::Load(const std::string& path) {
  absl::StatusOr<lczero::NetworkFile> file = ReadNetwork(path);
  absl::StatusOr<OnnxNetwork> network = file.ok() ? Of(*std::move(file)) : file.status();
  if (!network.ok()) return NetworkError(path, network.status());
  return network;
}

}  // namespace salvo
