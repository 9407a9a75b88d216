#include "system/machine.h"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

#include <array>

#include "system/native.h"

namespace salvo {

DotProducts AvailableDotProducts() {
  DotProducts has;
#if defined(__x86_64__)
  std::array<std::array<unsigned, 4>, 2> leaves{};
  for (unsigned i = 0; i < leaves.size() && i <= leaves[0][0]; ++i) {
    __get_cpuid_count(7, i, leaves[i].data(), &leaves[i][1], &leaves[i][2], &leaves[i][3]);
  }
  has.avx512_vnni = (leaves[0][2] & bit_AVX512VNNI) != 0;
  has.avx512_bf16 = (leaves[1][0] & bit_AVX512BF16) != 0;
  constexpr unsigned kAmxInt8Bit = 1 << 25;
  has.amx_int8 = (leaves[0][3] & kAmxInt8Bit) != 0 && native::PermitTileRegisters();
  has.avx_vnni = (leaves[1][0] & bit_AVXVNNI) != 0;
  has.spare_adders = __builtin_cpu_is("amd") != 0;
#elif defined(__aarch64__)
  has.neon_dot = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#endif
  return has;
}

}  // namespace salvo
