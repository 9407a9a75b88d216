// The numbers here are those of the fields in ONNX's onnx.proto.
#include "onnx/signature.h"

#include <protozero/pbf_reader.hpp>
#include <set>

namespace salvo::onnx {
namespace {

using protozero::pbf_reader;

constexpr auto kBytes = protozero::pbf_wire_type::length_delimited;
constexpr auto kVarint = protozero::pbf_wire_type::varint;

// These three give what an absent field means.
pbf_reader MessageIn(pbf_reader message, uint32_t field) {
  return message.next(field, kBytes) ? message.get_message() : pbf_reader();
}
std::string TextIn(pbf_reader message, uint32_t field) {
  return message.next(field, kBytes) ? message.get_string() : "";
}
int64_t IntegerIn(pbf_reader message, uint32_t field) {
  return message.next(field, kVarint) ? std::max<int64_t>(message.get_int64(), 0) : 0;
}

void ForEachIn(pbf_reader message, uint32_t field, const auto& visit) {
  while (message.next(field, kBytes)) visit(message.get_message());
}

Port ReadPort(pbf_reader value_info) {
  const pbf_reader tensor = MessageIn(MessageIn(value_info, 2), 1);
  Port port{TextIn(value_info, 1), static_cast<ElementType>(IntegerIn(tensor, 1))};
  bool is_first = true;
  ForEachIn(MessageIn(tensor, 2), 1, [&](pbf_reader dimension) {
    if (!std::exchange(is_first, false)) return port.dimensions.push_back(IntegerIn(dimension, 1));
    port.batch = IntegerIn(dimension, 1);
    port.batch_name = TextIn(dimension, 2);
  });
  return port;
}

absl::StatusOr<Signature> Read(pbf_reader model) {
  constexpr size_t kMaxPorts = 1 << 16;  // Old models list every weight as an input.
  const pbf_reader graph = MessageIn(model, 7);
  Signature signature;
  std::set<std::string> weights;
  bool is_whole = true;
  ForEachIn(graph, 5, [&](pbf_reader tensor) {
    weights.insert(TextIn(tensor, 8));
    is_whole = is_whole && IntegerIn(tensor, 14) == 0;
  });
  if (!is_whole) {
    return absl::UnimplementedError(
        "the ONNX model keeps its weights in another file; save it without external data");
  }
  for (const auto& [field, ports] : {std::pair(11, &signature.inputs), {12, &signature.outputs}}) {
    ForEachIn(graph, field, [&, &ports = *ports](pbf_reader value_info) {
      Port port = ReadPort(value_info);
      if (!weights.contains(port.name) && ports.size() < kMaxPorts)
        ports.push_back(std::move(port));
    });
  }
  ForEachIn(model, 14,
            [&](pbf_reader entry) { signature.metadata[TextIn(entry, 1)] = TextIn(entry, 2); });
  if (signature.outputs.empty()) return absl::InvalidArgumentError("it is not an ONNX model");
  return signature;
}

}  // namespace

absl::StatusOr<Signature> ReadSignature(const std::string& model) {
  try {
    return Read(pbf_reader(model));
  } catch (const protozero::exception&) {
    return absl::DataLossError("it is not an ONNX model, or is truncated or corrupt");
  }
}

}  // namespace salvo::onnx
