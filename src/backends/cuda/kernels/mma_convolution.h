// tensor-core's 3x3 convolution, in each of its compiled forms.
#pragma once

#include <algorithm>

#include "backends/cuda/kernels/kernels.h"
#include "backends/cuda/kernels/tiles.h"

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

// A block's warps are a grid of boards, output channels and input channels. Splitting the input
// channels gives small batches enough warps; their sums meet in shared memory.
struct TileShape {
  // Sizes in shared memory, in 16-byte words. A stage is [output fragment][input fragment][tap]
  // [lane] of weights, then planes of eight channels each. In a plane a zero precedes every rank
  // and follows the last, which stands for the squares off the board.
  static constexpr int kRank = 8 + 1;
  static constexpr int FilterWords(bool winograd) { return 3 * (winograd ? 6 : 3) * kWarp; }
  constexpr int WeightWords(bool winograd) const {
    return output_warps * fragments * input_warps * FilterWords(winograd);
  }
  constexpr int plane_words() const { return 8 * kRank * boards + 1; }
  constexpr int StageWords(bool winograd) const {
    return WeightWords(winograd) + 2 * input_warps * plane_words();
  }
  // In the end each warp transposes a fragment's sums there, as [square][kPitch] floats. The
  // padding spreads a warp's writes over all banks.
  static constexpr int kPitch = kFragment + 4;
  constexpr size_t SharedBytes(bool winograd) const {
    return std::max(16 * stages * StageWords(winograd), 4 * threads() / kWarp * kSquares * kPitch);
  }

  constexpr int threads() const { return kWarp * boards * output_warps * input_warps; }
  constexpr int channels() const { return output_warps * fragments * kFragment; }

  int boards;
  int output_warps;
  int input_warps;
  int fragments;  // Output fragments of one warp.
  int stages;     // Slabs of input channels that shared memory holds.
};

// From the one with most blocks for a lone board to the one that reuses its operands most.
inline constexpr TileShape kShapes[kTileShapes] = {{1, 1, 4, 1, 4}, {1, 1, 4, 1, 2},
                                                   {2, 1, 2, 2, 2}, {4, 1, 1, 2, 2},
                                                   {4, 2, 1, 2, 2}, {4, 2, 1, 4, 2}};

}  // namespace salvo::cuda
