#include "onnx/element_type.h"

#include <cstring>

#include "base/bfloat16.h"
#include "base/float16.h"

namespace salvo::onnx {

const char* NameOf(ElementType type) {
  if (type == ElementType::kFloat) return "f32";
  if (type == ElementType::kFloat16) return "f16";
  return type == ElementType::kBfloat16 ? "bf16" : nullptr;
}

std::string Pack(std::span<const float> values, ElementType type) {
  if (type == ElementType::kFloat) {
    return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
  }
  std::string bytes(2 * values.size(), '\0');
  for (size_t i = 0; i < values.size(); ++i) {
    const uint16_t bits =
        type == ElementType::kFloat16 ? ToFloat16(values[i]) : ToBfloat16(values[i]);
    std::memcpy(&bytes[2 * i], &bits, 2);
  }
  return bytes;
}

float Unpack(const void* elements, size_t index, ElementType type) {
  if (type == ElementType::kFloat) return static_cast<const float*>(elements)[index];
  const uint16_t bits = static_cast<const uint16_t*>(elements)[index];
  return type == ElementType::kFloat16 ? FromFloat16(bits) : FromBfloat16(bits);
}

}  // namespace salvo::onnx
