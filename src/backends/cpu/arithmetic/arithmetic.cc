#include "backends/cpu/arithmetic/arithmetic.h"

#include "backends/cpu/kernels/targets.h"
#include "system/machine.h"

#define HWY_TARGET_INCLUDE "backends/cpu/arithmetic/arithmetic.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/arithmetic/byte_rows-inl.h"
#include "backends/cpu/arithmetic/byte_weights-inl.h"
#include "backends/cpu/arithmetic/half_encoding-inl.h"
#include "backends/cpu/arithmetic/matmul-inl.h"
#include "backends/cpu/arithmetic/tile_matmul-inl.h"

namespace salvo::cpu::HWY_NAMESPACE {
namespace {

constexpr Arithmetic kFp32{true,
                           [](size_t in_blocks) { return in_blocks * kBlock * kBlock; },
                           nullptr,
                           [](const Rows& rows, bool, const Smoothing*, float*) { return rows; },
                           Multiplication<Fp32>::Run,
                           Multiplication<Fp32>::Spin};

template <typename Format>
constexpr Arithmetic kHalves{Format::kNative,
                             PanelSize<Format>,
                             HalfEncoding<Format>::EncodePanel,
                             HalfEncoding<Format>::EncodeRows,
                             Multiplication<Format>::Run,
                             Multiplication<Format>::Spin};

template <typename Format, typename Products = Multiplication<Format>>
constexpr Arithmetic kBytes{
    Format::kNative,          PanelSize<Format>, ByteWeights<Format>::EncodePanel,
    ByteRows<Format>::Encode, Products::Run,     Products::Spin};

}  // namespace

Arithmetics MakeArithmetics(DotProducts use) {
  constexpr bool kBf16 = HWY_TARGET == HWY_AVX3;
  constexpr bool kInt16 = kBf16 || HWY_TARGET == HWY_AVX2;
  constexpr bool kInt8 = kInt16 || HWY_TARGET == HWY_NEON;
  const bool integers = kBf16 ? use.avx512_vnni : use.avx_vnni || use.neon_dot;
  // NOLINTBEGIN(misc-redundant-expression): for targets without those instructions.
  const Arithmetic* int16 = integers ? &kHalves<Int16<kInt16>> : &kHalves<Int16<false>>;
  using DotInt8 = std::conditional_t<kInt8, Int8<true>, PlainInt8>;
  const Arithmetic* int8 = integers ? &kBytes<DotInt8> : &kBytes<PlainInt8>;
  return {&kFp32, use.avx512_bf16 ? &kHalves<Bf16<kBf16>> : &kHalves<Bf16<false>>,
          use.spare_adders ? &kHalves<PairedInt16> : int16,
          use.amx_int8 ? &kBytes<DotInt8, TileMultiplication> : int8};
  // NOLINTEND(misc-redundant-expression)
}

}  // namespace salvo::cpu::HWY_NAMESPACE
