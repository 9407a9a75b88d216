// Copies between the blocked layout of the kernels and the plain one of the formulas.
#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace salvo::cpu::HWY_NAMESPACE {

// What a row's last block spills over its end, the next row overwrites.
inline void ToPlain(BlockedRows from, float* to) {
  const size_t channels = from.shape.channels;
  for (int row = 0; row < from.shape.rows; ++row, to += channels) {
    const float* block = from.data + row * kBlock;
    for (size_t channel = 0; channel < channels; channel += kBlock, block += from.stride) {
      Store(Load(block), to + channel);
      Store(Load(block + kLanes), to + channel + kLanes);
    }
  }
}

inline void FromPlain(const float* from, BlockedRows to) {
  const size_t channels = to.shape.channels;
  for (int row = 0; row < to.shape.rows; ++row, from += channels) {
    float* block = to.data + row * kBlock;
    for (size_t channel = 0; channel < channels; channel += kBlock, block += to.stride) {
      Store(Load(from + channel), block);
      Store(Load(from + channel + kLanes), block + kLanes);
    }
    // The padding has got the start of the next row.
    if (const size_t real = channels % kBlock)
      std::fill_n(block - to.stride + real, kBlock - real, 0.0f);
  }
}

}  // namespace salvo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
