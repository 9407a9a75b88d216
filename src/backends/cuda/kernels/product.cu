// The kernels of product.h.
#include "backends/cuda/kernels/product.h"

#include "backends/cuda/kernels/numbers.cuh"
#include "backends/cuda/kernels/tile_product.cuh"

namespace salvo::cuda {
namespace {

// Each warp passes its sums through shared memory, so that a lane gets eight channels of a row.
template <int kTile, typename Sum>
__device__ __forceinline__ void ProductKernel(const ProductArguments& arguments) {
  constexpr ProductTile kShape = kProductShapes[kTile];
  constexpr int kPassRows = ProductTile::kPassRows;
  constexpr int kPitch = kShape.warp_outputs + 8;  // Spreads a warp's writes over all banks.
  constexpr int kLanesToARow = kShape.warp_outputs / 8;
  constexpr int kRowStep = kWarp / kLanesToARow;
  constexpr int kRowsToALane = kPassRows / kRowStep;
  constexpr int kWarpsDown = kShape.rows / kShape.warp_rows;
  static_assert(sizeof(Sum) * kShape.threads() / kWarp * kPassRows * kPitch <=
                kShape.SharedBytes(0));

  // Blocks that share rows are neighbours, so the input is read from memory once.
  const int block_row = blockIdx.y * kShape.rows;
  const int block_output = blockIdx.x * kShape.outputs;
  const TileProduct<kTile, Sum> product(arguments.operands, block_row, block_output);

  const Epilogue& epilogue = arguments.epilogue;
  const int warp = threadIdx.x / kWarp;
  const int lane = threadIdx.x % kWarp;
  const int column = lane % kLanesToARow * 8;
  const int channel = block_output + warp / kWarpsDown * kShape.warp_outputs + column;
  const int warp_row = block_row + warp % kWarpsDown * kShape.warp_rows;
  const bool has_channels = channel < epilogue.channels;
  Sum* const passed = reinterpret_cast<Sum*>(SharedMemory()) + warp * kPassRows * kPitch;

  Float8 scales{{1, 1, 1, 1, 1, 1, 1, 1}};
  Float8 shifts{};
  if (has_channels && std::is_same_v<Sum, int>) {
    scales = Load(arguments.scales + channel);
    shifts = Load(arguments.shifts + channel);
  }
  if (has_channels && epilogue.biases) shifts += Load(epilogue.biases + channel);

#pragma unroll 1
  for (int first = 0; first < kShape.warp_rows; first += kPassRows) {
    const int rows =
        has_channels ? std::min(+kPassRows, arguments.operands.rows - warp_row - first) : 0;
    const auto place_of = [&](int row) {
      return (warp_row + first + row) * epilogue.channels + channel;
    };
    // A pass's residuals are fetched together, so that it waits for memory once.
    uint4 residuals[kRowsToALane] = {};
#pragma unroll
    for (int i = 0; i < kRowsToALane; ++i) {
      const int row = lane / kLanesToARow + i * kRowStep;
      if (epilogue.residual && row < rows)
        residuals[i] = static_cast<const uint4*>(epilogue.residual)[place_of(row) / 8];
    }
    __syncwarp();
    product.StoreRows(first, passed, kPitch);
    __syncwarp();
#pragma unroll 1
    for (int row = lane / kLanesToARow; row < rows; row += kRowStep) {
      Float8 x = LoadSums(passed + row * kPitch + column);
#pragma unroll
      for (int i = 0; i < 8; ++i) x[i] = x[i] * scales[i] + shifts[i];
      x += Widened(residuals[0]);
#pragma unroll
      for (int i = 1; i < kRowsToALane; ++i) residuals[i - 1] = residuals[i];
      StoreAndCopy(Activated(x, epilogue.activation), static_cast<__half*>(epilogue.output),
                   place_of(row), arguments.copy, channel);
    }
  }
}

}  // namespace

// Cards before Turing lack the instructions, and never ask for these.
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 750
#define SALVO_PRODUCT(name, tile, Sum)                                                \
  SALVO_KERNEL(Product##name##tile, kProductShapes[tile].threads(), ProductArguments, \
               ProductKernel<tile, Sum>)
#define SALVO_PRODUCTS(tile)            \
  SALVO_PRODUCT(Fp32Sums, tile, float)  \
  SALVO_PRODUCT(Fp16Sums, tile, __half) \
  SALVO_PRODUCT(Int8Tile, tile, int)

SALVO_PRODUCTS(0)
SALVO_PRODUCTS(1)
SALVO_PRODUCTS(2)
SALVO_PRODUCTS(3)
#endif

}  // namespace salvo::cuda
