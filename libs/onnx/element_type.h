// The kinds of floating-point number that a model's tensors may hold.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace salvo::onnx {

// With the numbers of ONNX's TensorProto.DataType. A file may hold others.
enum class ElementType { kFloat = 1, kInt64 = 7, kFloat16 = 10, kBfloat16 = 16 };

// As lc0 spells it: f32, f16 or bf16. Null for any other type.
const char* NameOf(ElementType type);

inline size_t SizeOf(ElementType type) { return type == ElementType::kFloat ? 4 : 2; }

// The bytes of the values, rounded to the type.
std::string Pack(std::span<const float> values, ElementType type);
float Unpack(const void* elements, size_t index, ElementType type);

}  // namespace salvo::onnx
