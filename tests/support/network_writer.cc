#include "support/network_writer.h"

#include <zlib.h>

#include <protozero/pbf_writer.hpp>
#include <sstream>

#include "lczero/weights_schema.h"
#include "support/scratch_folder.h"

namespace salvo {
namespace {

std::string SerializeTensor(const std::vector<float>& values) {
  std::string bytes;
  protozero::pbf_writer message(bytes);
  message.add_bytes(3, reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
  message.add_enum(4, 4);
  return bytes;
}

std::string SerializeFields(std::span<const lczero::Field> schema, const std::string& prefix,
                            const lczero::NetworkFile& file) {
  const lczero::Tensors& tensors = file.tensors;
  std::string bytes;
  protozero::pbf_writer message(bytes);
  const auto add = [&](const lczero::Field& field, const std::string& name) {
    const std::string member = tensors.contains(name)
                                   ? SerializeTensor(tensors.at(name))
                                   : SerializeFields(field.members, name + "/", file);
    if (!member.empty()) message.add_message(field.number, member);
    return !member.empty();
  };
  for (const lczero::Field& field : schema) {
    if (const auto count = file.head_counts.find(prefix + field.name);
        count != file.head_counts.end()) {
      message.add_int32(field.number, count->second);
    }
    if (!field.repeated) add(field, prefix + field.name);
    for (int i = 0; field.repeated && add(field, prefix + field.name + "/" + std::to_string(i));)
      ++i;
  }
  return bytes;
}

}  // namespace

std::string Serialize(const lczero::NetworkFile& file) {
  std::string bytes;
  protozero::pbf_writer net(bytes);
  net.add_fixed32(1, 0x1c0);
  {
    protozero::pbf_writer version(net, 3);
    version.add_int32(1, file.min_version.major);
    version.add_int32(2, file.min_version.minor);
  }
  {
    protozero::pbf_writer format(net, 4);
    protozero::pbf_writer header(format, 2);
    header.add_enum(1, file.header.input);
    header.add_enum(3, static_cast<int>(file.header.structure));
    header.add_enum(4, static_cast<int>(file.header.policy));
    header.add_enum(5, static_cast<int>(file.header.value));
    header.add_enum(6, static_cast<int>(file.header.moves_left));
    header.add_enum(7, static_cast<int>(file.header.activation));
    header.add_enum(8, static_cast<int>(file.header.smolgen_activation));
    header.add_enum(9, static_cast<int>(file.header.ffn_activation));
    header.add_enum(10, static_cast<int>(file.header.embedding));
  }
  net.add_message(10, SerializeFields(lczero::WeightsSchema(), "", file));
  return bytes;
}

std::string Gzip(const std::string& bytes) {
  const ScratchFolder folder;
  gzFile file = gzopen(folder.path("file.gz").c_str(), "wb1");
  gzwrite(file, bytes.data(), static_cast<unsigned>(bytes.size()));
  gzclose(file);
  return (std::ostringstream() << std::ifstream(folder.path("file.gz")).rdbuf()).str();
}

}  // namespace salvo
