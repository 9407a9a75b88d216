// A dense layer in one launch: CUTLASS's loop for the product, and then Salvo's epilogue.
#pragma once

#include "backends/cuda/kernels/kernels.h"
#include "backends/cuda/kernels/tiles.h"

namespace salvo::cuda {

// sums[rows][outputs] = input[rows][depth] * transposed(weights[outputs][depth]). Both are fp16, or
// both int8, and their rows must start at multiples of 16 bytes.
struct ProductOperands {
  const void* input;
  const void* weights;
  int rows;
  int depth;
  int outputs;
};

struct ProductArguments {
  ProductOperands operands;
  Epilogue epilogue;  // Its output is fp16. It may lack biases.
  Int8Copy copy;
  // For int8: each output channel's sums stand for sums * scale + shift.
  const float* scales;
  const float* shifts;
};

// What a block and each of its warps compute.
struct ProductTile {
  static constexpr int kSlabBytes = 64;  // Of each row, in one stage of shared memory.
  static constexpr int kPassRows =
      16;  // A warp's sums reach the epilogue this many rows at a time.

  constexpr int threads() const { return kWarp * (rows / warp_rows) * (outputs / warp_outputs); }
  // Before Ampere there are no asynchronous copies, and so no use for more than two.
  constexpr int StagesOn(int capability) const { return capability >= 80 ? stages : 2; }
  constexpr size_t SharedBytes(int capability) const {
    return size_t{1} * StagesOn(capability) * (rows + outputs) * kSlabBytes;
  }

  int rows;
  int outputs;
  int warp_rows;
  int warp_outputs;
  int stages;
};

// Shapes from CUTLASS's own library, from the smallest up. Two blocks of any but the last fit into
// the 100 KB of a GeForce multiprocessor, so that one's epilogue hides behind the other's product.
inline constexpr ProductTile kProductShapes[kProductTiles] = {
    {64, 64, 32, 32, 6}, {128, 64, 64, 32, 4}, {128, 128, 64, 64, 3}, {256, 128, 64, 64, 3}};

}  // namespace salvo::cuda
