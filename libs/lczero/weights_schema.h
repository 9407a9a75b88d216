#pragma once

#include <cstdint>
#include <span>

namespace lczero {

// One field of the file's Weights message, or of a message within it.
struct Field {
  uint32_t number;
  const char* name;
  std::span<const Field> members = {};  // Empty for a tensor.
  bool repeated = false;
  bool is_count = false;  // An integer instead of a tensor.
};

// The fields that Salvo reads. A tensor is named by the names on the way to it, joined by '/'.
std::span<const Field> WeightsSchema();

}  // namespace lczero
