#include "backends/cpu/arithmetic/arithmetic.h"

#include "backends/cpu/kernels/targets.h"
#include "system/machine.h"

#define HWY_TARGET_INCLUDE "backends/cpu/arithmetic/arithmetic.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/arithmetic/encoding-inl.h"
#include "backends/cpu/arithmetic/matmul-inl.h"

namespace salvo::cpu::HWY_NAMESPACE {
namespace {

constexpr Arithmetic kFp32{true,
                           [](size_t in_blocks) { return in_blocks * kBlock * kBlock; },
                           nullptr,
                           [](const Rows& rows, bool, float*) { return rows; },
                           Multiplication<Fp32>::Run,
                           Multiplication<Fp32>::Spin};

template <typename Format>
constexpr Arithmetic kNarrow{
    Format::kNative,    PanelSize<Format::kPrecision>, EncodePanel<Format>,
    EncodeRows<Format>, Multiplication<Format>::Run,   Multiplication<Format>::Spin};

}  // namespace

Arithmetics MakeArithmetics(DotProducts use) {
  constexpr bool kBf16 = HWY_TARGET == HWY_AVX3;
  constexpr bool kInt16 = kBf16 || HWY_TARGET == HWY_AVX2;
  constexpr bool kInt8 = kInt16 || HWY_TARGET == HWY_NEON;
  const bool integers = kBf16 ? use.avx512_vnni : use.avx_vnni || use.neon_dot;
  // NOLINTBEGIN(misc-redundant-expression): for targets without those instructions.
  const Arithmetic* int16 = integers ? &kNarrow<Int16<kInt16>> : &kNarrow<Int16<false>>;
  return {&kFp32, use.avx512_bf16 ? &kNarrow<Bf16<kBf16>> : &kNarrow<Bf16<false>>,
          use.spare_adders ? &kNarrow<PairedInt16> : int16,
          integers ? &kNarrow<Int8<kInt8>> : &kNarrow<Int8<false>>};
  // NOLINTEND(misc-redundant-expression)
}

}  // namespace salvo::cpu::HWY_NAMESPACE
