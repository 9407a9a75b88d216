// What a layer needs to run in int8, beyond its weights.
#pragma once

#include "backends/cpu/kernels/kernels.h"
#include "backends/precision/calibration.h"

namespace salvo::cpu {

class Int8Layer {
 public:
  // `factors` are the smoothing's, which layers that share their weights must share too.
  Int8Layer(const PackedLinear& linear, std::span<const float> factors, const Kernels& kernels);

  // For a dense layer: takes each channel's mean from its inputs, so that no steps are spent on it,
  // and makes up for that in the biases.
  void Centre(const PackedLinear& linear, const LayerCalibration& calibration,
              const Kernels& kernels);

  // Points the layer at these smoothing and biases, or back at its own.
  void Apply(bool in_int8, PackedLinear& linear) const;

 private:
  Smoothing smoothing_;
  std::vector<float> biases_;
  const float* plain_biases_;
};

}  // namespace salvo::cpu
