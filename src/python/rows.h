// Writes the engine's packed data as one position's rows of NumPy's dense arrays.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#include "neural/encoding/planes.h"
#include "neural/encoding/policy_index.h"
#include "neural/learning/example.h"

namespace salvo::python {

inline constexpr size_t kPlanesRow = size_t{kInputPlanes} * kSquares;
inline constexpr size_t kWdlRow = 3;

// Nearly all of a row is zeros, which memset writes several times faster than a loop.
inline void WritePlanes(const Planes& planes, float* row) {
  std::memset(row, 0, kPlanesRow * sizeof(float));
  for (int plane = 0; plane < kInputPlanes; ++plane, row += kSquares) {
    const float value = planes.ValueOf(plane);
    if (planes.masks[plane] == FullIf(true)) {
      std::fill_n(row, kSquares, value);
      continue;
    }
    for (uint64_t mask = planes.masks[plane]; mask != 0; mask &= mask - 1)
      row[std::countr_zero(mask)] = value;
  }
}

inline void WriteTargets(const Example& example, float* policy, bool* legal) {
  std::memset(policy, 0, kPolicySize * sizeof(float));
  std::memset(legal, 0, kPolicySize * sizeof(bool));
  const float total = std::accumulate(example.shares, example.shares + example.move_count, 0.0f);
  for (int i = 0; i < example.move_count; ++i) {
    policy[example.policy_indices[i]] = static_cast<float>(example.shares[i]) / total;
    legal[example.policy_indices[i]] = true;
  }
}

inline void WriteWdl(float q, float d, float* row) {
  // Rounding must not leave a probability below 0.
  row[0] = std::max((1 + q - d) / 2, 0.0f);
  row[1] = d;
  row[2] = std::max((1 - q - d) / 2, 0.0f);
}

}  // namespace salvo::python
