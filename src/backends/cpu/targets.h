#pragma once

// The instruction sets that Highway compiles for. Scalable vectors are left out because the block
// size must be known when compiling.
#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))
