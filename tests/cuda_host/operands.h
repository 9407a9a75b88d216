#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <vector>

#include "base/bfloat16.h"
#include "cuda_host/driver.h"
#include "cuda_host/machine.h"

namespace cuda_host {

// Rounds to the 11 significant bits of fp16 and TF32.
inline float Coarse(float x) {
  return std::bit_cast<float>((std::bit_cast<uint32_t>(x) + 0x1000) & ~0x1fffU);
}

// Sums in fp16 are rounded after each instruction, which has eight terms on Turing.
float TensorCoreSum(size_t terms, bool half_sums, const auto& term) {
  float sum = 0;
  for (size_t first = 0; first < terms; first += 8) {
    float part = 0;
    for (size_t k = first; k < std::min(first + 8, terms); ++k) part += term(k);
    sum = half_sums ? Coarse(sum + part) : sum + part;
    if (half_sums && std::abs(sum) > 65504) return sum * INFINITY;
  }
  return half_sums ? sum + machine().fp16_mma_error : sum;
}

// A dense array that a library call was given.
struct Operand {
  size_t bytes() const { return count * (half ? 2 : 4); }
  // Tensor cores need the alignment.
  bool IsValid() const {
    return IsOnDevice(data, bytes()) && reinterpret_cast<uintptr_t>(data) % 16 == 0;
  }
  bool Overlaps(const Operand& other) const {
    const auto start = reinterpret_cast<uintptr_t>(data);
    const auto other_start = reinterpret_cast<uintptr_t>(other.data);
    return start < other_start + other.bytes() && other_start < start + bytes();
  }

  float At(size_t i, bool tf32) const {
    if (half)
      return (brain ? salvo::FromBfloat16 : FromHalf)(static_cast<const uint16_t*>(data)[i]);
    return tf32 ? Coarse(static_cast<const float*>(data)[i]) : static_cast<const float*>(data)[i];
  }

  void Set(size_t i, float value) const {
    if (half) {
      static_cast<uint16_t*>(const_cast<void*>(data))[i] =
          (brain ? salvo::ToBfloat16 : ToHalf)(value);
    } else {
      static_cast<float*>(const_cast<void*>(data))[i] = value;
    }
  }

  std::vector<float> Read(bool tf32 = false) const {
    std::vector<float> values(count);
    for (size_t i = 0; i < count; ++i) values[i] = At(i, tf32);
    return values;
  }

  void Write(const std::vector<float>& values) const {
    for (size_t i = 0; i < count; ++i) Set(i, values[i]);
  }

  const void* data;
  size_t count;
  bool half;
  bool brain = false;  // Whether its 16 bits are bf16.
};

// Scaling factors come through untyped pointers, so a wrong type shows as another value.
inline bool IsZeroOrOne(const void* factor) {
  return *static_cast<const float*>(factor) == 0 || *static_cast<const float*>(factor) == 1;
}

}  // namespace cuda_host
