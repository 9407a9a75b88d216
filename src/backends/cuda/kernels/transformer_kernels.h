// The kernels that only transformers need. Tensors are as in kernels.h.
#pragma once

#include "backends/cuda/kernels/kernels.h"

namespace salvo::cuda {

inline constexpr int kRowThreads = 128;

// A thread of a norm keeps this many channels in its registers.
inline constexpr int kNormChannels = 32;
inline constexpr int kMostNormThreads = 512;  // More would lack the registers.

// An epilogue, which may lack biases, and a layer norm, with nothing rounded between them.
struct NormArguments {
  Epilogue epilogue;
  const float* gammas;
  const float* betas;
  int unpadded_channels;
  float epsilon;
  int rows;
  Int8Copy copy = {};
};

inline constexpr int kHeadMultiple = 16;  // The depth of one product on tensor cores.

// On tensor cores, a head's queries, keys, values and pair biases are in shared memory, a row for
// each square. A spare 16-byte word after each row spreads eight rows over all banks.
inline constexpr int kLargestMmaHead = 128;
constexpr int PitchInWords(int halves) { return halves / 8 + 1; }
constexpr size_t MmaAttentionBytes(int head_size) {
  return size_t{16} * kSquares * (3 * PitchInWords(head_size) + PitchInWords(kSquares));
}

struct AttentionArguments {
  const void* projections;  // Queries, keys and values, still without their biases.
  const float* biases;
  const void* pair_biases;  // Optional: [board][head][square][square]
  void* output;
  int heads;
  int head_size;
  Int8Copy copy = {};
};

}  // namespace salvo::cuda
