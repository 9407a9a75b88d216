// All that Salvo takes from CUTLASS: the loop in which a block multiplies its tile. The tests put a
// stand-in in its place, as they do for primitives.cuh.
#pragma once

#ifdef __CUDACC__

#include <cuda_fp16.h>
#include <cutlass/gemm/threadblock/default_mma.h>
// These need the one above.
#include <cutlass/epilogue/warp/fragment_iterator_tensor_op.h>
#include <cutlass/epilogue/warp/tile_iterator_tensor_op.h>

#include "backends/cuda/kernels/primitives.cuh"
#include "backends/cuda/kernels/product.h"

namespace salvo::cuda {

// Sum is float or __half for operands in fp16, and int for int8. Warps are numbered down the
// tile's rows first.
template <int kTile, typename Sum>
class TileProduct {
 public:
  // The whole block makes it together. Shared memory is free again afterwards. Sums that lie past
  // the ends of the matrices are undefined.
  __device__ __forceinline__ TileProduct(const ProductOperands& operands, int first_row,
                                         int first_output) {
    using Left = typename Loop::IteratorA;
    using Right = typename Loop::IteratorB;
    const int thread = threadIdx.x;
    // The iterators keep references to these.
    const typename Left::Params left_steps{cutlass::layout::RowMajor(operands.depth)};
    const typename Right::Params right_steps{cutlass::layout::ColumnMajor(operands.depth)};
    const Left left(left_steps, NumbersAt(operands.input), {operands.rows, operands.depth}, thread,
                    {first_row, 0});
    const Right right(right_steps, NumbersAt(operands.weights), {operands.depth, operands.outputs},
                      thread, {0, first_output});
    Loop loop(*reinterpret_cast<typename Loop::SharedStorage*>(SharedMemory()), thread,
              cutlass::canonical_warp_idx_sync(), thread % kWarp);
    sums_.clear();
    loop((operands.depth + kSlab - 1) / kSlab, sums_, left, right, sums_);
    __syncthreads();
  }

  // The warp writes kPassRows of its rows, from `first`, to shared memory as [row][pitch].
  __device__ __forceinline__ void StoreRows(int first, Sum* to, int pitch) const {
    using Row = cutlass::layout::RowMajor;
    using Reader = cutlass::epilogue::warp::FragmentIteratorTensorOp<
        WarpShape, Instruction, Total, typename Loop::Operator::ArchMmaOperator::FragmentC, Row>;
    using Writer =
        cutlass::epilogue::warp::TileIteratorTensorOp<WarpShape, Instruction, Total, Row>;
    constexpr int kRows = Writer::Shape::kRow;
    Writer writer({reinterpret_cast<Total*>(to), Row(pitch)}, threadIdx.x % kWarp);
    // Registers cannot be indexed, so each value of `first` has its own code.
#pragma unroll
    for (int row = 0; row < kWarpRows; row += kRows) {
      if (row - row % ProductTile::kPassRows != first) continue;
      typename Reader::Fragment fragment;
      Reader(sums_).load(fragment, row / kRows);
      writer.store_with_pointer_offset(fragment, row % ProductTile::kPassRows * pitch);
    }
  }

 private:
#if __CUDA_ARCH__ >= 800
  static constexpr int kCapability = 80;
  using Card = cutlass::arch::Sm80;
  using HalfInstruction = cutlass::gemm::GemmShape<16, 8, 16>;
  using Int8Instruction = cutlass::gemm::GemmShape<16, 8, 32>;
#else
  static constexpr int kCapability = 75;
  using Card = cutlass::arch::Sm75;
  using HalfInstruction = cutlass::gemm::GemmShape<16, 8, 8>;
  using Int8Instruction = cutlass::gemm::GemmShape<8, 8, 16>;
#endif
  static constexpr bool kInt8 = std::is_same_v<Sum, int>;
  using Number = std::conditional_t<kInt8, int8_t, cutlass::half_t>;
  using Total = std::conditional_t<std::is_same_v<Sum, __half>, cutlass::half_t, Sum>;
  using Instruction = std::conditional_t<kInt8, Int8Instruction, HalfInstruction>;
  using Operation =
      std::conditional_t<kInt8, cutlass::arch::OpMultiplyAddSaturate, cutlass::arch::OpMultiplyAdd>;

  static constexpr int kAlignment = 16 / sizeof(Number);
  static constexpr int kSlab = ProductTile::kSlabBytes / sizeof(Number);
  static constexpr int kWarpRows = kProductShapes[kTile].warp_rows;
  using BlockShape =
      cutlass::gemm::GemmShape<kProductShapes[kTile].rows, kProductShapes[kTile].outputs, kSlab>;
  using WarpShape = cutlass::gemm::GemmShape<kWarpRows, kProductShapes[kTile].warp_outputs, kSlab>;
  using Loop = typename cutlass::gemm::threadblock::DefaultMma<
      Number, cutlass::layout::RowMajor, kAlignment, Number, cutlass::layout::ColumnMajor,
      kAlignment, Total, cutlass::layout::RowMajor, cutlass::arch::OpClassTensorOp, Card,
      BlockShape, WarpShape, Instruction, kProductShapes[kTile].StagesOn(kCapability),
      Operation>::ThreadblockMma;
  static_assert(sizeof(typename Loop::SharedStorage) ==
                kProductShapes[kTile].SharedBytes(kCapability));
  static_assert(kWarp * Loop::WarpCount::kCount == kProductShapes[kTile].threads());

  static __device__ Number* NumbersAt(const void* data) {
    return static_cast<Number*>(const_cast<void*>(data));
  }

  typename Loop::FragmentC sums_;
};

}  // namespace salvo::cuda

#endif
