// tensor-core's 3x3 convolution, in each of its compiled forms.
#pragma once

#include <vector>

#include "backends/cuda/kernels/kernels.h"

namespace salvo::cuda {

// Channels are padded to a multiple of this.
inline constexpr int kFragment = 16;

// A 3x3 layer in fp16.
struct MmaArguments {
  const void* input;
  int inputs;
  // [output fragment][input fragment][file tap][rank tap or point][lane], as Mma's operand a.
  const void* weights;
  Epilogue epilogue;
  float* means;  // Optional: receives each output channel's mean over a board.
  int boards;
};

// One compiled form of the convolution.
struct MmaKernel {
  int tile;      // Numbers the shapes, from the smallest.
  int boards;    // Of one block.
  int channels;  // Likewise.
  bool winograd;
  bool fp16_sums;
  size_t shared_bytes;
  const void* function;
  cudaError_t (*launch)(cudaStream_t, const MmaArguments&);
};

// In the order of their tiles.
std::vector<MmaKernel> MmaKernels();

}  // namespace salvo::cuda
