// Reads lc0's network files: a header, and tensors by name. The numbers in network_file.cc and
// network_writer.cc are those of the fields in lc0's net.proto.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace lczero {

// The enumerators have the values that the file stores. A file may hold others.
enum class Structure { kTower = 3, kSeTower = 4, kOnnx = 5, kTransformer = 6, kMultiHead = 7 };
enum class PolicyHead { kClassical = 1, kConvolution = 2, kAttention = 3 };
enum class ValueHead { kScalar = 1, kWdl = 2 };
enum class MovesLeftHead { kNone = 0, kPresent = 1 };
enum class DefaultActivation { kRelu = 0, kMish = 1 };
enum class LayerActivation {
  kDefault = 0,
  kMish = 1,
  kRelu = 2,
  kNone = 3,
  kTanh = 4,
  kSigmoid = 5,
  kSelu = 6,
  kSwish = 7,
  kSquaredRelu = 8,
};
enum class Embedding { kMap = 1, kDense = 2 };

// The defaults describe the oldest files, which have no header.
struct Header {
  bool is_transformer() const {
    return structure == Structure::kTransformer || structure == Structure::kMultiHead;
  }

  int input = 1;
  Structure structure = Structure::kTower;
  PolicyHead policy = PolicyHead::kClassical;
  ValueHead value = ValueHead::kScalar;
  MovesLeftHead moves_left = MovesLeftHead::kNone;
  DefaultActivation activation = DefaultActivation::kRelu;
  LayerActivation smolgen_activation = LayerActivation::kDefault;
  LayerActivation ffn_activation = LayerActivation::kDefault;
  Embedding embedding = Embedding::kMap;
};

struct Version {
  int major = 0;
  int minor = 0;
  int patch = 0;
};

// Named by their place in the file, such as "residual/3/conv1/weights". No shapes are stored.
using Tensors = std::map<std::string, std::vector<float>>;

// What a file of Structure::kOnnx has in place of tensors.
struct OnnxModel {
  std::string bytes = {};
  int data_type = 0;  // In ONNX's numbers.
  // The names of its tensors. Empty for one that it lacks.
  std::string input = {};
  std::string value = {};
  std::string wdl = {};
  std::string policy = {};
  std::string moves_left = {};
};

struct NetworkFile {
  Header header;  // In today's terms, whatever the file's age.
  Version min_version;
  std::string license;
  Tensors tensors;                              // All finite, none empty.
  std::map<std::string, int> head_counts = {};  // Named like the tensors.
  OnnxModel onnx = {};
};

// Over twice the largest published network in float32.
inline constexpr size_t kMaxNetworkBytes = (size_t{1} << 31) - 1;
inline constexpr size_t kMaxTensorBytes = size_t{1} << 28;
inline constexpr size_t kMaxParameters = 600'000'000;

// The errors name the cause but not the path.
absl::StatusOr<NetworkFile> ReadNetworkFile(const std::string& path);
absl::StatusOr<NetworkFile> ParseNetworkFile(const std::string& bytes);

// These look at the first bytes only.
bool LooksLikeNetworkFile(const std::string& path);
bool LooksLikeWrappedModel(const std::string& path);

}  // namespace lczero
