#include "backends/cpu/int8_layer.h"

namespace salvo::cpu {

Int8Layer::Int8Layer(const PackedLinear& linear, std::span<const float> factors,
                     const Kernels& kernels)
    : biases_(linear.biases, linear.biases + linear.out_blocks * kernels.block),
      plain_biases_(linear.biases) {
  const std::vector<float> zeros(linear.in_blocks * kernels.block);
  SALVO_ASSERT(factors.size() <= zeros.size());
  smoothing_ = {zeros, zeros, zeros};
  for (size_t c = 0; c < factors.size(); ++c) {
    smoothing_.factors[c] = factors[c];
    smoothing_.gains[c] = 1 / factors[c];
  }
}

void Int8Layer::Centre(const PackedLinear& linear, const LayerCalibration& calibration,
                       const Kernels& kernels) {
  std::vector<float> centres(smoothing_.shifts.size());
  for (size_t c = 0; c < calibration.inputs.size(); ++c) {
    // The zeros of a ReLU round exactly where they are.
    if (calibration.inputs[c].lowest != 0) centres[c] = calibration.inputs[c].mean;
    smoothing_.shifts[c] = -centres[c] * smoothing_.gains[c];
  }
  const Rows row{centres.data(), kernels.block, 1, linear.in_blocks};
  kernels.arithmetic(Precision::kFp32)
      .multiply({row, linear.original, linear.out_blocks, biases_.data(), kernels.block});
  for (size_t c = 0; c < biases_.size(); ++c) biases_[c] += plain_biases_[c];
}

void Int8Layer::Apply(bool in_int8, PackedLinear& linear) const {
  linear.smoothing = in_int8 ? &smoothing_ : nullptr;
  linear.biases = in_int8 ? biases_.data() : plain_biases_;
}

}  // namespace salvo::cpu
