// Every activation function and its derivative, written once for every device.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <type_traits>

// Marks code that every backend compiles. It has no branch or call that would keep a loop from
// being vectorised. A backend whose compiler needs attributes on such code defines this itself.
#ifndef SALVO_ANYWHERE
#define SALVO_ANYWHERE inline
#endif

namespace graph {

enum class Activation { kNone, kRelu, kMish, kTanh, kSigmoid, kSelu, kSwish, kSquaredRelu };
inline constexpr Activation kLastActivation = Activation::kSquaredRelu;

// Brings x within the bound, on either side. It works on the bits, as a compiler turns comparisons
// of floats into a branch for each bound, which makes a vectorised loop a third slower.
SALVO_ANYWHERE float Clamped(float x, float bound) {
  // As signed integers, negative floats are below any positive one. As unsigned ones they are
  // above.
  const int32_t capped = std::min(std::bit_cast<int32_t>(x), std::bit_cast<int32_t>(bound));
  return std::bit_cast<float>(std::min<uint32_t>(capped, std::bit_cast<uint32_t>(-bound)));
}

// e^x = 2^n * e^rest, with a Taylor series for the rest. The relative error is a few parts in ten
// million. What is not finite gives NaN.
SALVO_ANYWHERE float Exp(float x) {
  constexpr float kBound = 40;  // Keeps the result, and its square, finite and normal.
  constexpr float kLn2 = 0.693147181f;
  constexpr float kInverseLn2 = 1.44269504f;
  constexpr float kShift = 0x1.8p23f;  // Adding it rounds to an integer, left in the low bits.
  x = Clamped(x, kBound) + 0 * x;      // The product keeps a NaN from being clamped away.
  const float shifted = x * kInverseLn2 + kShift;
  const float rest = x - (shifted - kShift) * kLn2;
  const float tail = 1.0f / 6 + rest * (1.0f / 24 + rest * (1.0f / 120 + rest * (1.0f / 720)));
  const float two_to_the_n = std::bit_cast<float>((std::bit_cast<uint32_t>(shifted) + 127) << 23);
  return (1 + rest * (1 + rest * (0.5f + rest * tail))) * two_to_the_n;
}

SALVO_ANYWHERE float Sigmoid(float x) { return 1 / (1 + Exp(-x)); }

struct ValueAndSlope {
  float value;
  float slope;
};

// The compiler drops whichever of the two a caller ignores.
template <Activation kFunction>
SALVO_ANYWHERE ValueAndSlope Activated(float x) {
  const float positive = x < 0 ? 0 : x;
  if constexpr (kFunction == Activation::kRelu) {
    return {positive, x > 0 ? 1.0f : 0.0f};
  } else if constexpr (kFunction == Activation::kSquaredRelu) {
    return {positive * positive, 2 * positive};
  } else if constexpr (kFunction == Activation::kSelu) {
    constexpr float kScale = 1.05070098f;  // Both are from the paper, Klambauer et al. (2017).
    constexpr float kAlpha = 1.67326324f;
    const float e = Exp(x - positive);
    return {kScale * (positive + kAlpha * (e - 1)), kScale * (x > 0 ? 1 : kAlpha * e)};
  } else if constexpr (kFunction == Activation::kMish) {
    const float e = Exp(x);
    const float n = e * (e + 2);
    const float t = n / (n + 2);  // tanh(ln(1 + e))
    return {x * t, t + x * (1 - t * t) * e / (1 + e)};
  } else if constexpr (kFunction == Activation::kTanh) {
    const float t = 2 * Sigmoid(2 * x) - 1;
    return {t, 1 - t * t};
  } else if constexpr (kFunction == Activation::kSigmoid) {
    const float s = Sigmoid(x);
    return {s, s * (1 - s)};
  } else if constexpr (kFunction == Activation::kSwish) {
    const float s = Sigmoid(x);
    return {x * s, s + x * s * (1 - s)};
  } else {
    static_assert(kFunction == Activation::kNone, "this activation has no formula");
    return {x, 1};
  }
}

// Calls `body` with a callable for `function`, from a float to a ValueAndSlope. The choice is thus
// made once, outside the body's loops.
template <Activation kCandidate = Activation::kNone>
SALVO_ANYWHERE void WithActivation(Activation function, const auto& body) {
  if (function == kCandidate) {
    body([](float x) { return Activated<kCandidate>(x); });
  } else if constexpr (kCandidate != kLastActivation) {
    WithActivation<static_cast<Activation>(static_cast<int>(kCandidate) + 1)>(function, body);
  }
}

// For a lone number.
SALVO_ANYWHERE float Activated(Activation function, float x) {
  WithActivation(function, [&](auto activate) { x = activate(x).value; });
  return x;
}

}  // namespace graph
