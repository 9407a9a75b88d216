// The numbers here are those of the fields in ONNX's onnx.proto.
#include "onnx/model_writer.h"

#include <protozero/pbf_writer.hpp>

#include "absl/strings/str_cat.h"

namespace salvo::onnx {
namespace {

using protozero::pbf_writer;

void WriteAttribute(pbf_writer attribute, const std::string& name,
                    const ModelWriter::Attributes::mapped_type& value) {
  enum Type { kFloat = 1, kInteger = 2, kIntegers = 7 };
  attribute.add_string(1, name);
  if (const auto* number = std::get_if<float>(&value)) {
    attribute.add_float(2, *number);
    attribute.add_enum(20, kFloat);
  } else if (const auto* integer = std::get_if<int64_t>(&value)) {
    attribute.add_int64(3, *integer);
    attribute.add_enum(20, kInteger);
  } else {
    for (const int64_t element : std::get<Integers>(value)) attribute.add_int64(8, element);
    attribute.add_enum(20, kIntegers);
  }
}

void WritePort(pbf_writer value_info, const Port& port) {
  value_info.add_string(1, port.name);
  pbf_writer type(value_info, 2);
  pbf_writer tensor(type, 1);
  tensor.add_int32(1, static_cast<int>(port.type));
  pbf_writer shape(tensor, 2);
  if (port.batch > 0) {
    pbf_writer(shape, 1).add_int64(1, port.batch);
  } else {
    pbf_writer(shape, 1).add_string(2, port.batch_name);
  }
  for (const int64_t size : port.dimensions) pbf_writer(shape, 1).add_int64(1, size);
}

// The oldest version of the file format that has the opset, from ONNX's table of releases. Before
// 4, every weight had to be listed as an input.
int FormatVersionFor(int opset) { return opset < 15 ? 7 : opset < 19 ? 8 : opset < 21 ? 9 : 10; }

}  // namespace

std::string ModelWriter::NewName(const char* kind) {
  return absl::StrCat("/", kind, "_", ++tensors_);
}

std::string ModelWriter::Node(const char* op, const std::vector<std::string>& inputs,
                              const Attributes& attributes, std::string output) {
  const std::string name = NewName(op);
  if (output.empty()) output = name + "/out";
  pbf_writer graph(nodes_);
  pbf_writer node(graph, 1);
  for (const std::string& input : inputs) node.add_string(1, input);
  node.add_string(2, output);
  node.add_string(3, name);
  node.add_string(4, op);
  for (const auto& [key, value] : attributes) WriteAttribute({node, 5}, key, value);
  return output;
}

std::string ModelWriter::Initializer(const std::string& bytes, const Integers& dimensions,
                                     ElementType type) {
  std::string name = NewName("constant");
  pbf_writer graph(weights_);
  pbf_writer tensor(graph, 5);
  for (const int64_t size : dimensions) tensor.add_int64(1, size);
  tensor.add_int32(2, static_cast<int>(type));
  tensor.add_string(8, name);
  tensor.add_bytes(9, bytes);
  return name;
}

std::string ModelWriter::Constant(std::span<const float> values, const Integers& dimensions,
                                  ElementType type) {
  return Initializer(Pack(values, type), dimensions, type);
}

std::string ModelWriter::Constant(const Integers& values) {
  return Initializer(
      {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(int64_t)},
      {std::ssize(values)}, ElementType::kInt64);
}

std::string ModelWriter::Finish(const Signature& signature, int opset) && {
  pbf_writer graph(nodes_);
  graph.add_string(2, "network");
  for (const Port& port : signature.inputs) WritePort({graph, 11}, port);
  for (const Port& port : signature.outputs) WritePort({graph, 12}, port);

  std::string bytes;
  pbf_writer model(bytes);
  model.add_int64(1, FormatVersionFor(opset));
  model.add_string(2, "Salvo");
  model.add_string(3, SALVO_VERSION);
  pbf_writer(model, 8).add_int64(2, opset);
  for (const auto& [key, value] : signature.metadata) {
    pbf_writer entry(model, 14);
    entry.add_string(1, key);
    entry.add_string(2, value);
  }
  model.add_bytes_vectored(7, nodes_, weights_);
  return bytes;
}

}  // namespace salvo::onnx
