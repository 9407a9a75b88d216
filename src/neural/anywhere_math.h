#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "neural/activation.h"

// Marks code that is compiled for both processors and GPUs. It has no branch or call that would
// keep a loop from being vectorised.
#ifdef __CUDACC__
#define SALVO_ANYWHERE __host__ __device__ __forceinline__
#else
#define SALVO_ANYWHERE inline
#endif

namespace salvo::anywhere {

// The bounds keep the result, and its square, finite and normal. NaN passes through.
SALVO_ANYWHERE float Exp(float x) {
  x = x < -40 ? -40 : x;
  x = x > 40 ? 40 : x;
#ifdef __CUDA_ARCH__
  return __expf(x);
#else
  constexpr float kShift = 0x1.8p23f;  // Adding it rounds to an integer, left in the low bits.
  const float shifted = x * 1.44269504f + kShift;
  const float rest = x - (shifted - kShift) * 0.693147181f;
  const float tail = 1.0f / 6 + rest * (1.0f / 24 + rest * (1.0f / 120 + rest * (1.0f / 720)));
  return (1 + rest * (1 + rest * (0.5f + rest * tail))) *
         std::bit_cast<float>((std::bit_cast<uint32_t>(shifted) + 127) << 23);
#endif
}

SALVO_ANYWHERE float Sigmoid(float x) { return 1 / (1 + Exp(-x)); }

struct Sloped {
  float value;
  float slope;
};

template <Activation kFunction>
SALVO_ANYWHERE Sloped Activated(float x) {
  const float positive = x < 0 ? 0 : x;
  if constexpr (kFunction == Activation::kRelu) {
    return {positive, x > 0 ? 1.0f : 0.0f};
  } else if constexpr (kFunction == Activation::kSquaredRelu) {
    return {positive * positive, 2 * positive};
  } else if constexpr (kFunction == Activation::kSelu) {
    const float e = kSeluAlpha * Exp(x - positive);
    return {kSeluScale * (positive + e - kSeluAlpha), kSeluScale * (x > 0 ? 1 : e)};
  } else if constexpr (kFunction == Activation::kMish) {
    // tanh(ln(1 + e)) = n / (n + 2) with n = e * (e + 2).
    const float e = Exp(x);
    const float t = e * (e + 2) / (e * (e + 2) + 2);
    return {x * t, t + x * (1 - t * t) * e / (1 + e)};
  } else if constexpr (kFunction == Activation::kTanh) {
    const float t = 2 * Sigmoid(2 * x) - 1;
    return {t, 1 - t * t};
  } else if constexpr (kFunction == Activation::kSigmoid) {
    const float s = Sigmoid(x);
    return {s, s * (1 - s)};
  } else {
    const float s = Sigmoid(x);
    return {x * s, s + x * s * (1 - s)};
  }
}

// Calls `body` with the function as a type. kNone is not among them.
template <int kNumber = static_cast<int>(Activation::kSquaredRelu), typename Body>
SALVO_ANYWHERE void WithConstant(Activation function, const Body& body) {
  if (static_cast<int>(function) == kNumber) {
    body(std::integral_constant<Activation, static_cast<Activation>(kNumber)>());
  } else if constexpr (kNumber > 1) {
    WithConstant<kNumber - 1>(function, body);
  }
}

}  // namespace salvo::anywhere
