#pragma once

#include <cmath>
#include <cstddef>

namespace salvo::cpu {

// The `Row` of neural/formulas.h. Its loops take the vectors of whichever function they are inlined
// in.
struct HostRow {
  void Each(const auto& visit) const {
#pragma omp simd
    for (int c = 0; c < width; ++c) visit(c);
  }

  float Sum(const auto& term) const {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int c = 0; c < width; ++c) sum += term(c);
    return sum;
  }

  float Max(const auto& term) const {
    float top = -INFINITY;
#pragma omp simd reduction(max : top)
    for (int c = 0; c < width; ++c) {
      const float value = term(c);
      top = value > top ? value : top;
    }
    return top;
  }

  static void Once(const auto& act) { act(); }
  HostRow Shortened(int channels) const { return {index, channels, start}; }

  int index;
  int width;
  size_t start;
};

}  // namespace salvo::cpu
