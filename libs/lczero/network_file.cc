#include "lczero/network_file.h"

#include <algorithm>
#include <istream>
#include <protozero/pbf_reader.hpp>
#include <sstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "lczero/gzip_file.h"
#include "lczero/message_stream.h"
#include "lczero/tensor_encoding.h"
#include "lczero/weights_schema.h"

namespace lczero {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;

constexpr Version kNewestFormat{0, 33, 0};
constexpr int64_t kAnyVersion = 0x5c99973;  // lc0 accepts a file that asks for this one.
// Far beyond any real network. They bound the time that a damaged file can take.
constexpr int kMaxRepeats = 1024;
constexpr int kMaxFields = 1 << 20;
constexpr size_t kMaxHeaderBytes = 1 << 20;

constexpr uint32_t Varint(uint32_t number) {
  return protozero::tag_and_type(number, pbf_wire_type::varint);
}
constexpr uint32_t Fixed32(uint32_t number) {
  return protozero::tag_and_type(number, pbf_wire_type::fixed32);
}
constexpr uint32_t Bytes(uint32_t number) {
  return protozero::tag_and_type(number, pbf_wire_type::length_delimited);
}

// The value of an integer or enum field, which is 0 if it is absent.
template <typename T = int>
T IntegerField(pbf_reader message, uint32_t number) {
  int value = 0;
  while (message.next(number, pbf_wire_type::varint)) value = message.get_int32();
  return static_cast<T>(value);
}

int64_t Ordinal(const Version& version) {
  return (version.major * int64_t{1000} + version.minor) * 1000 + version.patch;
}

Header ParseHeader(pbf_reader format) {
  if (!format.next(2, pbf_wire_type::length_delimited)) return {};
  const pbf_reader message = format.get_message();
  Header header{.input = IntegerField(message, 1),
                .structure = IntegerField<Structure>(message, 3),
                .policy = IntegerField<PolicyHead>(message, 4),
                .value = IntegerField<ValueHead>(message, 5),
                .moves_left = IntegerField<MovesLeftHead>(message, 6),
                .activation = IntegerField<DefaultActivation>(message, 7),
                .smolgen_activation = IntegerField<LayerActivation>(message, 8),
                .ffn_activation = IntegerField<LayerActivation>(message, 9)};
  if (const int embedding = IntegerField(message, 10)) {
    header.embedding = static_cast<Embedding>(embedding);
  }
  // Retired numbers. The first two come from before there was a choice of heads.
  const int structure = static_cast<int>(header.structure);
  if (structure == 1 || structure == 2) {
    header.structure = structure == 1 ? Structure::kTower : Structure::kSeTower;
    header.policy = PolicyHead::kClassical;
    header.value = ValueHead::kScalar;
  } else if (structure == 134) {
    header.structure = Structure::kMultiHead;
  }
  return header;
}

// Whether any tensor's name starts with "scope/".
bool HasScope(const Tensors& tensors, const std::string& scope) {
  const auto next = tensors.lower_bound(scope + "/");
  return next != tensors.end() && next->first.starts_with(scope + "/");
}

// The first transformers called themselves towers, and the first with several heads did not say so.
void RepairHeader(Header& header, const Tensors& tensors) {
  if (header.structure == Structure::kSeTower && HasScope(tensors, "encoder")) {
    header.structure = Structure::kTransformer;
    if (HasScope(tensors, "smolgen")) {
      header.ffn_activation = LayerActivation::kSquaredRelu;
      header.smolgen_activation = LayerActivation::kSwish;
    }
  }
  if (header.structure == Structure::kTransformer && HasScope(tensors, "value_heads") &&
      HasScope(tensors, "policy_heads")) {
    header.structure = Structure::kMultiHead;
    header.embedding = Embedding::kDense;
  }
}

absl::Status CheckVersion(const Version& version) {
  if (Ordinal(version) <= Ordinal(kNewestFormat) || Ordinal(version) == kAnyVersion) return {};
  return absl::UnimplementedError(absl::StrFormat(
      "it needs the format of lc0 %d.%d.%d, and Salvo reads up to %d.%d", version.major,
      version.minor, version.patch, kNewestFormat.major, kNewestFormat.minor));
}

EncodedTensor ParseTensor(pbf_reader message) {
  EncodedTensor tensor;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case Fixed32(1):
        tensor.min = message.get_float();
        break;
      case Fixed32(2):
        tensor.max = message.get_float();
        break;
      case Bytes(3): {
        const protozero::data_view data = message.get_view();
        tensor.data = {data.data(), data.size()};
        break;
      }
      case Varint(4):
        tensor.encoding = static_cast<Encoding>(message.get_enum());
        break;
      default:
        message.skip();
    }
  }
  return tensor;
}

// The field of kMagic, with which every writer starts.
constexpr std::string_view kMagicBytes("\x0d\xc0\x01\x00\x00", 5);

absl::Status NotANetwork(const std::string& start) {
  if (start.empty()) return absl::InvalidArgumentError("the file is empty");
  for (const char* line : {"1\n", "2\n", "1\r\n", "2\r\n"}) {
    if (start.starts_with(line)) {
      return absl::UnimplementedError("the text format of 2018 is not supported");
    }
  }
  return absl::InvalidArgumentError("it is not an lc0 network");
}

// Holds no more of the file than one tensor.
class NetworkParser {
 public:
  absl::StatusOr<NetworkFile> Parse(std::streambuf& in) && {
    std::string start(kMagicBytes.size(), 0);
    start.resize(in.sgetn(start.data(), std::ssize(start)));
    for (size_t i = 0; i < start.size(); ++i) in.sungetc();
    absl::Status status;
    try {
      status = ReadNet(MessageStream(in));
    } catch (const protozero::exception&) {
      status = absl::DataLossError("the file is truncated or corrupt");
    }
    if (magic_ != kMagic) return NotANetwork(start);
    if (!status.ok()) return status;
    RepairHeader(file_.header, file_.tensors);
    return std::move(file_);
  }

 private:
  absl::Status ReadNet(MessageStream net) {
    absl::Status status;
    while (status.ok() && net.Next()) {
      if (net.end() > kMaxNetworkBytes) {
        return absl::ResourceExhaustedError("it inflates past the limit of 2 GiB");
      }
      status = net.key() == Bytes(kWeightsField) ? ReadTensors(net.Enter(), WeightsSchema(), "")
               : net.key() == Bytes(kOnnxField)  ? ReadModel(net.Enter())
                                                 : ReadDescription(net);
      status.Update(CountField());
    }
    return status;
  }

  absl::Status ReadModel(MessageStream message) {
    absl::Status status;
    while (status.ok() && message.Next()) {
      status = CountField();
      if (message.key() == Varint(kOnnxTypeField))
        file_.onnx.data_type = static_cast<int>(message.value());
      for (const auto& [number, text] : kOnnxFields) {
        if (message.key() != Bytes(number)) continue;
        const size_t size = message.Load(file_.onnx.*text).size();
        (file_.onnx.*text).resize(size);
      }
    }
    return status;
  }

  absl::Status ReadDescription(MessageStream& net) {
    if (net.key() == Fixed32(kMagicField)) magic_ = net.value();
    if (net.key() != Bytes(kLicenseField) && net.key() != Bytes(kVersionField) &&
        net.key() != Bytes(kFormatField))
      return {};
    if (net.size() > kMaxHeaderBytes)
      return absl::ResourceExhaustedError("its header is over 1 MiB");
    const protozero::data_view field = net.Load(buffer_);
    const pbf_reader message(field);
    if (net.key() == Bytes(kLicenseField)) file_.license = field.to_string();
    if (net.key() == Bytes(kFormatField)) file_.header = ParseHeader(message);
    if (net.key() != Bytes(kVersionField)) return {};
    file_.min_version = {IntegerField(message, 1), IntegerField(message, 2),
                         IntegerField(message, 3)};
    return CheckVersion(file_.min_version);
  }

  absl::Status ReadTensors(MessageStream message, std::span<const Field> schema,
                           const std::string& prefix) {
    std::map<uint32_t, int> repeats;
    absl::Status status;
    while (status.ok() && message.Next()) {
      status = CountField();
      const auto field = std::ranges::find(schema, message.key(), [](const Field& candidate) {
        return candidate.is_count ? Varint(candidate.number) : Bytes(candidate.number);
      });
      if (field == schema.end()) continue;
      std::string name = prefix + field->name;
      const int index = repeats[field->number]++;
      if (index >= (field->repeated ? kMaxRepeats : 1)) {
        return absl::DataLossError(absl::StrCat("it has more than ", index, " of ", name));
      }
      if (field->repeated) absl::StrAppend(&name, "/", index);
      if (field->is_count) {
        file_.head_counts[name] = static_cast<int>(std::min<uint64_t>(message.value(), INT32_MAX));
      } else {
        status.Update(field->members.empty()
                          ? ReadTensor(message, name)
                          : ReadTensors(message.Enter(), field->members, name + "/"));
      }
    }
    return status;
  }

  absl::Status ReadTensor(MessageStream& message, const std::string& name) {
    if (message.size() > kMaxTensorBytes) {
      return absl::ResourceExhaustedError("tensor " + name + " is over the limit of 256 MiB");
    }
    const EncodedTensor tensor = ParseTensor(pbf_reader(message.Load(buffer_)));
    if (tensor.data.empty()) return {};
    parameters_ += tensor.data.size() / (tensor.encoding == Encoding::kFloat32 ? 4 : 2);
    if (parameters_ > kMaxParameters) {
      return absl::ResourceExhaustedError("it has over 600 million parameters");
    }
    absl::StatusOr<std::vector<float>> values = Decode(tensor);
    if (!values.ok()) {
      return {values.status().code(),
              absl::StrCat("tensor ", name, " ", values.status().message())};
    }
    file_.tensors[name] = *std::move(values);
    return {};
  }

  absl::Status CountField() {
    if (++fields_ <= kMaxFields) return {};
    return absl::ResourceExhaustedError("it has over a million fields");
  }

  NetworkFile file_;
  uint64_t magic_ = 0;
  size_t parameters_ = 0;
  int fields_ = 0;
  std::string buffer_;
};

}  // namespace

absl::StatusOr<NetworkFile> ParseNetworkFile(const std::string& bytes) {
  std::stringbuf in(bytes, std::ios::in);
  return NetworkParser().Parse(in);
}

absl::StatusOr<NetworkFile> ReadNetworkFile(const std::string& path) {
  InflatingBuffer in(path);
  absl::StatusOr<NetworkFile> file = NetworkParser().Parse(in);
  // Damage to the compressed data may show only in the checksum at its end.
  if (absl::IsDataLoss(file.status())) std::istream(&in).ignore(kMaxNetworkBytes);
  if (!in.status().ok()) return in.status();
  return file;
}

bool LooksLikeNetworkFile(const std::string& path) {
  const absl::StatusOr<std::string> start = ReadInflated(path, kMagicBytes.size());
  return start.ok() && *start == kMagicBytes;
}

bool LooksLikeWrappedModel(const std::string& path) {
  if (!LooksLikeNetworkFile(path)) return false;
  InflatingBuffer in(path);
  MessageStream net(in);
  try {
    while (net.Next() && net.key() != Bytes(kWeightsField)) {
      if (net.key() == Bytes(kOnnxField)) return true;
      if (net.end() > 4 * kMaxHeaderBytes) break;
    }
  } catch (const protozero::exception&) {
    // Reading the whole file names the fault.
  }
  return false;
}

}  // namespace lczero
