#pragma once

// Stands in for backends/cuda/kernels/tile_product.cuh, and refuses what CUTLASS's loop cannot
// take.
#include <cuda_fp16.h>

#include <type_traits>

#include "backends/cuda/kernels/product.h"
#include "cuda_host/block.h"

namespace cuda_host {

enum class Sums { kFp32, kFp16, kInt32 };

// One thread's view of its block's product.
struct TileProduct {
  void Multiply() const;
  void StoreRows(int first, void* to, int pitch) const;

  salvo::cuda::ProductTile tile;
  Sums sums;
  salvo::cuda::ProductOperands operands;
  int first_row;
  int first_output;
};

}  // namespace cuda_host

namespace salvo::cuda {

template <int kTile, typename Sum>
class TileProduct : public cuda_host::TileProduct {
 public:
  TileProduct(const ProductOperands& operands, int first_row, int first_output)
      : cuda_host::TileProduct{kProductShapes[kTile], kSums, operands, first_row, first_output} {
    Multiply();
  }

 private:
  static constexpr auto kSums = std::is_same_v<Sum, int>     ? cuda_host::Sums::kInt32
                                : std::is_same_v<Sum, float> ? cuda_host::Sums::kFp32
                                                             : cuda_host::Sums::kFp16;
};

}  // namespace salvo::cuda
