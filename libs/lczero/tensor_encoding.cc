#include "lczero/tensor_encoding.h"

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "base/bfloat16.h"
#include "base/float16.h"

namespace lczero {
namespace {

static_assert(std::endian::native == std::endian::little, "tensors are stored little-endian");

template <typename Element, typename Convert>
absl::StatusOr<std::vector<float>> DecodeAs(std::string_view data, Convert convert) {
  if (data.size() % sizeof(Element) != 0) return absl::DataLossError("ends in a partial number");
  std::vector<float> values(data.size() / sizeof(Element));
  int faults = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    Element element;
    std::memcpy(&element, data.data() + i * sizeof(Element), sizeof(Element));
    values[i] = convert(element);
    faults |= std::isfinite(values[i]) ? 0 : 1;
  }
  if (faults) return absl::DataLossError("holds a number that is not finite");
  return values;
}

}  // namespace

absl::StatusOr<std::vector<float>> Decode(const EncodedTensor& tensor) {
  switch (tensor.encoding) {
    case Encoding::kLinear16:
      return DecodeAs<uint16_t>(tensor.data, [min = tensor.min, max = tensor.max](uint16_t step) {
        const float t = static_cast<float>(step) / 65535;
        return min * (1 - t) + max * t;
      });
    case Encoding::kFloat16:
      return DecodeAs<uint16_t>(tensor.data, salvo::FromFloat16);
    case Encoding::kBfloat16:
      return DecodeAs<uint16_t>(tensor.data, salvo::FromBfloat16);
    case Encoding::kFloat32:
      return DecodeAs<float>(tensor.data, [](float value) { return value; });
  }
  return absl::UnimplementedError(
      absl::StrCat("has the unknown encoding ", static_cast<int>(tensor.encoding)));
}

}  // namespace lczero
