// The kernels that only transformers need. Tensors are as in kernels.h.
#pragma once

#include "backends/cuda/kernels/kernels.h"

namespace salvo::cuda {

inline constexpr int kRowThreads = 128;

// An epilogue and a layer norm, with nothing rounded between them.
struct NormArguments {
  Epilogue epilogue;
  const float* gammas;
  const float* betas;
  int unpadded_channels;
  float epsilon;
  int rows;
};

inline constexpr int kHeadMultiple = 16;  // The depth of one product on tensor cores.

struct AttentionArguments {
  const void* projections;  // Queries, keys and values, still without their biases.
  const float* biases;
  const void* pair_biases;  // Optional: [board][head][square][square]
  void* output;
  int heads;
  int head_size;
};

}  // namespace salvo::cuda
