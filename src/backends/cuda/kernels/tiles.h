// Which forms of tensor-core's convolution and product exist. It builds without the Toolkit.
#pragma once

namespace salvo::cuda {

// The tile shapes that tensor-core can choose from.
inline constexpr int kTileShapes = 6;
inline constexpr int kProductTiles = 4;

// The one-board tiles wait for weights, not for arithmetic, so they have only the most exact form.
// The largest lacks the registers for Winograd.
constexpr bool IsCompiled(int tile, bool winograd, bool fp16_sums) {
  return tile < 2 ? !winograd && !fp16_sums : !winograd || tile < kTileShapes - 1;
}

}  // namespace salvo::cuda
