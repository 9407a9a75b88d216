// What follows a product: its scale, bias, residual and activation, in one pass.
#if defined(SALVO_CPU_EPILOGUE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SALVO_CPU_EPILOGUE_INL_H
#undef SALVO_CPU_EPILOGUE_INL_H
#else
#define SALVO_CPU_EPILOGUE_INL_H
#endif

#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace salvo::cpu::HWY_NAMESPACE {

// One block's finishing touches: output = activation(input * scale + shift + residual).
struct Epilogue {
  Activation activation = Activation::kNone;
  const float* shift = nullptr;
  const float* scale = nullptr;     // Optional.
  const float* residual = nullptr;  // Optional.
};

HWY_NOINLINE HWY_FLATTEN void FinishWith(auto activate, const Epilogue& epilogue,
                                         const float* input, size_t rows, float* output) {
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
      Store(ForEachLane(x, [=](float lane) { return activate(lane).value; }), output + at);
    }
  }
}

inline void Finish(const Epilogue& epilogue, const float* input, size_t rows, float* output) {
  graph::WithActivation(epilogue.activation, [&](auto activate) {
    FinishWith(activate, epilogue, input, rows, output);
  });
}

}  // namespace salvo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
