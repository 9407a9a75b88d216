// Chooses the instruction sets that the kernels are compiled for. It must come before Highway's
// headers.
#pragma once

// Scalable vectors are left out because the block size must be known when compiling.
#ifdef __SANITIZE_THREAD__
// One set of kernels shares memory as any other does.
#define HWY_DISABLED_TARGETS (~(HWY_AVX2 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))
#elif defined(__SANITIZE_ADDRESS__)
// SSE4 has the baseline's vector size, and so its addresses.
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))
#else
#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))
#endif
