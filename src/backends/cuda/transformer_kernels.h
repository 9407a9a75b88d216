#pragma once

#include "backends/cuda/kernels.h"

// The kernels that only transformers need. Tensors are as in kernels.h.
namespace salvo::cuda {

struct Layout {
  int rows;
  int channels;
  int padded;
};

struct Source {
  const void* data;
  Layout layout;
  bool constant;  // One for all boards.
};

// With a second source, joins their channels. Otherwise copies the first's numbers in order.
struct RearrangeArguments {
  Source first;
  Source second;
  void* output;
  Layout layout;
};
cudaError_t Rearrange(Queue queue, int boards, const RearrangeArguments& arguments);

struct GateArguments {
  const void* input;
  const float* scales;  // [square][channel]
  const float* shifts;
  void* output;
  int channels;
};
cudaError_t ApplyGates(Queue queue, int boards, const GateArguments& arguments);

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

inline constexpr int kHeadMultiple = 16;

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
