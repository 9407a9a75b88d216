#include "lczero/network_writer.h"

#include <algorithm>
#include <cmath>
#include <protozero/pbf_writer.hpp>

#include "lczero/tensor_encoding.h"
#include "lczero/weights_schema.h"

namespace lczero {
namespace {

std::string SerializeTensor(const std::vector<float>& values, Encoding encoding) {
  std::string bytes;
  protozero::pbf_writer message(bytes);
  if (encoding == Encoding::kFloat32) {
    message.add_bytes(3, reinterpret_cast<const char*>(values.data()), 4 * values.size());
    message.add_enum(4, static_cast<int>(encoding));
    return bytes;
  }
  const auto [min, max] = std::ranges::minmax(values);
  const double scale = max > min ? 65535 / (double{max} - min) : 0;
  std::vector<uint16_t> steps(values.size());
  for (size_t i = 0; i < steps.size(); ++i)
    steps[i] = std::lround((double{values[i]} - min) * scale);
  message.add_float(1, min);
  message.add_float(2, max);
  message.add_bytes(3, reinterpret_cast<const char*>(steps.data()), 2 * steps.size());
  return bytes;
}

std::string SerializeFields(std::span<const Field> schema, const std::string& prefix,
                            const NetworkFile& file, Encoding encoding) {
  std::string bytes;
  protozero::pbf_writer message(bytes);
  const auto add = [&](const Field& field, const std::string& name) {
    const std::string member = file.tensors.contains(name)
                                   ? SerializeTensor(file.tensors.at(name), encoding)
                                   : SerializeFields(field.members, name + "/", file, encoding);
    if (!member.empty()) message.add_message(field.number, member);
    return !member.empty();
  };
  for (const Field& field : schema) {
    const std::string name = prefix + field.name;
    if (file.head_counts.contains(name)) message.add_int32(field.number, file.head_counts.at(name));
    if (!field.repeated) add(field, name);
    for (int i = 0; field.repeated && add(field, name + "/" + std::to_string(i));) ++i;
  }
  return bytes;
}

// The minor number of the first lc0 with all that the header asks for.
int FirstReleaseFor(const Header& header) {
  if (header.structure == Structure::kOnnx) return 28;
  if (header.structure == Structure::kMultiHead || header.embedding == Embedding::kDense) return 31;
  if (header.is_transformer()) return 30;
  if (header.policy == PolicyHead::kAttention || header.activation == DefaultActivation::kMish) {
    return 29;
  }
  if (header.input > 4) return 27;
  return header.input > 1 || header.moves_left == MovesLeftHead::kPresent ? 26 : 21;
}

std::string SerializeAs(const NetworkFile& file, Version needs, Encoding encoding) {
  std::string bytes;
  protozero::pbf_writer net(bytes);
  net.add_fixed32(kMagicField, kMagic);
  if (!file.license.empty()) net.add_string(kLicenseField, file.license);
  {
    protozero::pbf_writer version(net, kVersionField);
    version.add_int32(1, needs.major);
    version.add_int32(2, needs.minor);
    version.add_int32(3, needs.patch);
  }
  {
    protozero::pbf_writer format(net, kFormatField);
    format.add_enum(1, static_cast<int>(Encoding::kLinear16));
    protozero::pbf_writer header(format, 2);
    header.add_enum(1, file.header.input);
    // Field 2, the output format, has the numbers of the value head.
    header.add_enum(2, static_cast<int>(file.header.value));
    header.add_enum(3, static_cast<int>(file.header.structure));
    header.add_enum(4, static_cast<int>(file.header.policy));
    header.add_enum(5, static_cast<int>(file.header.value));
    header.add_enum(6, static_cast<int>(file.header.moves_left));
    header.add_enum(7, static_cast<int>(file.header.activation));
    header.add_enum(8, static_cast<int>(file.header.smolgen_activation));
    header.add_enum(9, static_cast<int>(file.header.ffn_activation));
    header.add_enum(10, static_cast<int>(file.header.embedding));
  }
  if (file.header.structure == Structure::kOnnx) {
    protozero::pbf_writer model(net, kOnnxField);
    model.add_enum(kOnnxTypeField, file.onnx.data_type);
    for (const auto& [number, text] : kOnnxFields) {
      if (!(file.onnx.*text).empty()) model.add_bytes(number, file.onnx.*text);
    }
  } else {
    net.add_message(kWeightsField, SerializeFields(WeightsSchema(), "", file, encoding));
  }
  return bytes;
}

}  // namespace

std::string Serialize(const NetworkFile& file) {
  return SerializeAs(file, {0, FirstReleaseFor(file.header), 0}, Encoding::kLinear16);
}

std::string SerializeExactly(const NetworkFile& file) {
  return SerializeAs(file, file.min_version, Encoding::kFloat32);
}

}  // namespace lczero
