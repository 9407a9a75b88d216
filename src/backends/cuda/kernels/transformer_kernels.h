// The kernels that only transformers need. Tensors are as in kernels.h.
#pragma once

#include "backends/cuda/kernels/kernels.h"

namespace salvo::cuda {

// FinishInPlace and a layer norm, with nothing rounded between them.
struct NormArguments {
  Epilogue epilogue;
  const float* gammas;
  const float* betas;
  int unpadded_channels;
  float epsilon;
  int rows;
};
cudaError_t FinishAndNormalise(Queue queue, const NormArguments& arguments);

inline constexpr int kHeadMultiple = 16;  // The depth of one product on tensor cores.

struct AttentionArguments {
  const void* projections;  // Queries, keys and values, still without their biases.
  const float* biases;
  const void* pair_biases;  // Optional: [board][head][square][square]
  void* output;
  int heads;
  int head_size;
};
// Tensor cores need fp16, and a card from Turing on.
cudaError_t Attend(Queue queue, int boards, bool on_tensor_cores, const AttentionArguments&);

}  // namespace salvo::cuda
