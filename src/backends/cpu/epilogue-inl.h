#if defined(SALVO_CPU_EPILOGUE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SALVO_CPU_EPILOGUE_INL_H
#undef SALVO_CPU_EPILOGUE_INL_H
#else
#define SALVO_CPU_EPILOGUE_INL_H
#endif

#include "backends/cpu/kernels.h"
#include "backends/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace salvo::cpu::HWY_NAMESPACE {

// The bounds keep the result, and its square, finite and normal. Within them, the relative error is
// a few parts in ten million.
HWY_INLINE Vec BoundedExp(Vec x) {
  x = hn::Min(hn::Max(x, Splat(-40)), Splat(40));
  const Vec shifted = hn::MulAdd(x, Splat(1.44269504f), Splat(kRoundingShift));
  const Vec rest = hn::NegMulAdd(shifted - Splat(kRoundingShift), Splat(0.693147181f), x);
  Vec series = hn::MulAdd(rest, Splat(1.0f / 720), Splat(1.0f / 120));
  series = hn::MulAdd(series, rest, Splat(1.0f / 24));
  series = hn::MulAdd(series, rest, Splat(1.0f / 6));
  series = hn::MulAdd(series, rest, Splat(0.5f));
  series = hn::MulAdd(hn::MulAdd(series, rest, Splat(1)), rest, Splat(1));
  return AsFloats(AsInts(series) + hn::ShiftLeft<23>(AsInts(shifted)));
}

HWY_INLINE Vec Sigmoid(Vec x) { return Splat(1) / (Splat(1) + BoundedExp(hn::Neg(x))); }

template <Activation kFunction>
HWY_INLINE Vec Activate(Vec x) {
  const Vec positive = hn::Max(Splat(0), x);
  if constexpr (kFunction == Activation::kRelu) return positive;
  if constexpr (kFunction == Activation::kSquaredRelu) return positive * positive;
  if constexpr (kFunction == Activation::kSigmoid) return Sigmoid(x);
  if constexpr (kFunction == Activation::kSwish) return x * Sigmoid(x);
  if constexpr (kFunction == Activation::kTanh)
    return hn::MulSub(Splat(2), Sigmoid(x + x), Splat(1));
  if constexpr (kFunction == Activation::kSelu) {
    const Vec negative = BoundedExp(x - positive) - Splat(1);
    return Splat(kSeluScale) * hn::MulAdd(Splat(kSeluAlpha), negative, positive);
  }
  if constexpr (kFunction == Activation::kMish) {
    // tanh(ln(1 + e)) = n / (n + 2) with n = e * (e + 2).
    const Vec e = BoundedExp(x);
    const Vec n = e * (e + Splat(2));
    return x * (n / (n + Splat(2)));
  }
  return x;
}

// One block's finishing touches: output = activation(input * scale + shift + residual).
struct Epilogue {
  Activation activation = Activation::kNone;
  const float* shift = nullptr;
  const float* scale = nullptr;     // Optional.
  const float* residual = nullptr;  // Optional.
};

template <Activation kFunction>
void FinishWith(const Epilogue& epilogue, const float* input, size_t rows, float* output) {
  const float* const residual = epilogue.residual;
  Vec scale[2];
  Vec shift[2];
  for (size_t half = 0; half < 2; ++half) {
    scale[half] = epilogue.scale ? Load(epilogue.scale + half * kLanes) : Splat(1);
    shift[half] = Load(epilogue.shift + half * kLanes);
  }
  for (size_t row = 0; row < rows; ++row) {
    for (size_t half = 0; half < 2; ++half) {
      const size_t at = row * kBlock + half * kLanes;
      Vec x = hn::MulAdd(Load(input + at), scale[half], shift[half]);
      if (residual) x += Load(residual + at);
      Store(Activate<kFunction>(x), output + at);
    }
  }
}

inline void Finish(const Epilogue& epilogue, const float* input, size_t rows, float* output) {
  // In the order of the enumerators.
  static constexpr std::array kForms{
      FinishWith<Activation::kNone>,    FinishWith<Activation::kRelu>,
      FinishWith<Activation::kMish>,    FinishWith<Activation::kTanh>,
      FinishWith<Activation::kSigmoid>, FinishWith<Activation::kSelu>,
      FinishWith<Activation::kSwish>,   FinishWith<Activation::kSquaredRelu>};
  kForms[static_cast<size_t>(epilogue.activation)](epilogue, input, rows, output);
}

}  // namespace salvo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
