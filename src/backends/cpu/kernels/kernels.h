// The inner loops of the cpu backend, as a table of functions for each instruction set. Tensors are
// blocked, as arithmetic.h describes.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "backends/cpu/arithmetic/arithmetic.h"
#include "backends/cpu/threads/thread_team.h"
#include "backends/host/host_training_device.h"
#include "neural/query.h"

namespace salvo::cpu {

using graph::Activation;

inline constexpr size_t kTaps = graph::kConvolutionTaps;
// Winograd F(4x4, 3x3) covers a board with four tiles, each of 6x6 points.
inline constexpr int kTiles = 4;
inline constexpr int kPoints = 36;

// The most rows that a dense layer encodes at once, so that they stay in the second-level cache.
inline constexpr size_t kChunkRows = 192;

struct PackedLinear {
  const float* weights = nullptr;  // The layout depends on the kernel: see weight_packer.h.
  const float* biases = nullptr;
  size_t in_blocks = 0;
  size_t out_blocks = 0;
  const Arithmetic* arithmetic = nullptr;
  // If `weights` is derived for a precision, its source: fp32 panels, or untransformed filters.
  const float* original = nullptr;
  const Smoothing* smoothing = nullptr;  // For int8. The biases then make up for its shifts.
};

struct PackedNorm {
  const float* gammas = nullptr;  // Null for none.
  const float* betas = nullptr;
  size_t channels = 0;
  float epsilon = 0;
};

struct PackedLayer {
  PackedLinear linear;
  Activation activation = Activation::kNone;
  // Squeeze-excitation, if `squeeze` has weights. `excite` gives the gates' blocks, then the
  // shifts'.
  PackedLinear squeeze;
  Activation squeeze_activation = Activation::kNone;
  PackedLinear excite;
  PackedNorm norm;
};

struct Operands {
  size_t rows = 0;
  size_t stride = 0;  // From block to block, in all three. Convolutions allow no gap.
  const float* input = nullptr;
  const float* residual = nullptr;  // Optional.
  float* output = nullptr;
  bool whole_boards = false;  // See Arithmetic::encode_rows.
};

struct AttentionOperands {
  size_t boards;
  size_t heads;
  size_t head_blocks;
  const float* projections;  // Queries, keys and values.
  float* output;
  size_t stride;      // Of both.
  const float* bias;  // Optional.
  size_t bias_stride;
  const Arithmetic* fp32;
};

inline size_t ScratchToAttend(size_t head_size) { return kSquares * (kSquares + head_size); }

// Working memory of the convolutions.
struct WinogradBuffers {
  // Point p of a patch, which is one block of one board, has its four tiles at
  // patch * patch_stride + p * point_stride.
  float* points = nullptr;
  float* products = nullptr;
  size_t patch_stride = 0;
  size_t point_stride = 0;
  // Whether this is one board with each patch's points together, to be multiplied by the filters.
  // Otherwise each point's patches lie together, as a matrix.
  bool compact = false;
  float* excitation = nullptr;  // For each board: three times the channels, plus the hidden ones.
};

// What a convolution hands to the next. A chain of them keeps its tensors transformed in
// `WinogradBuffers`.
struct Chaining {
  bool input_is_transformed = false;
  bool transform_output = false;
  bool store_output = true;
};

// The rows of one position of a tensor.
struct BlockedRows {
  float* data;
  size_t stride;  // From one block to the next.
  graph::Shape shape;
};

struct Kernels {
  const Arithmetic& arithmetic(Precision precision) const {
    return *arithmetics[static_cast<size_t>(precision)];
  }
  size_t Padded(size_t channels) const { return (channels + block - 1) / block * block; }

  std::string instruction_set;
  size_t block;
  Arithmetics arithmetics;

  // Writes one output block's panel for each point, `stride` apart.
  void (*transform_filters)(const PackedLinear&, size_t block, float* panels, size_t stride);
  void (*convolve_input)(const PackedLayer&, std::span<const Query>, float* output, const Threads&);
  void (*convolve)(const PackedLayer&, const Operands&, const WinogradBuffers&, Chaining,
                   const Threads&);
  void (*dense)(const PackedLayer&, const Operands&, const Threads&);
  void (*attend)(const AttentionOperands&, const Threads&);
  // Of two rows.
  float (*dot)(const float* a, size_t a_stride, const float* b, size_t b_stride, size_t blocks);
  // One element of a convolution, without its bias. The weights are packed by output.
  float (*convolve_at)(const PackedLinear&, const float* board, size_t stride, int square,
                       int channel);
  // To and from the plain [row][channel] order that formulas use. Both may touch a block past its
  // end.
  void (*to_plain)(BlockedRows from, float* to);
  void (*from_plain)(const float* from, BlockedRows to);
  HostKernels instructions;
};

// The sets that this kind of processor may have, best first.
std::vector<std::string> InstructionSetNames();
// Those that this one can run, in the same order.
std::vector<Kernels> AvailableKernels();

}  // namespace salvo::cpu
