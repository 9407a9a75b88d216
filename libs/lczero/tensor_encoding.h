// The number formats in which an lc0 file stores a tensor.
#pragma once

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace lczero {

enum class Encoding { kLinear16 = 1, kFloat16 = 2, kBfloat16 = 3, kFloat32 = 4 };

struct EncodedTensor {
  Encoding encoding = Encoding::kLinear16;
  float min = 0;  // The range that kLinear16 spans.
  float max = 0;
  std::string_view data;
};

// Refuses unknown encodings, partial elements, infinities and NaNs.
absl::StatusOr<std::vector<float>> Decode(const EncodedTensor& tensor);

}  // namespace lczero
