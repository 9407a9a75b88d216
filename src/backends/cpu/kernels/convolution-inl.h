// A 3x3 layer: one matrix product for each Winograd point, between two transforms.
#include "backends/cpu/kernels/compact-inl.h"
#include "backends/cpu/kernels/dense-inl.h"
#include "backends/cpu/kernels/winograd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace salvo::cpu::HWY_NAMESPACE {

// Each block of each board is transformed back, finished and transformed for the next layer in one
// go.
class Convolution {
 public:
  Convolution(const PackedLayer& layer, const Operands& io, const WinogradBuffers& buffers,
              Chaining chaining)
      : layer_(layer),
        io_(io),
        buffers_(buffers),
        chaining_(chaining),
        boards_(io.rows / kSquares),
        blocks_(layer.linear.out_blocks) {}

  void Run(const Threads& threads) const {
    const auto split = [&](size_t items, void (Convolution::*step)(size_t, size_t, float*) const) {
      threads.ParallelFor(items, [&](size_t first, size_t end, float* scratch) {
        (this->*step)(first, end, scratch);
      });
    };
    const size_t patches = blocks_ * boards_;
    if (!chaining_.input_is_transformed) {
      split(layer_.linear.in_blocks * boards_, &Convolution::TransformInput);
    }
    split(buffers_.compact ? 2 * blocks_ : kPoints, &Convolution::MultiplyPoints);
    if (!layer_.squeeze.weights) {
      split(patches, &Convolution::FinishPlain);
    } else if (threads.size == 1) {
      // A board at a time, while it is in the first-level cache.
      for (size_t board = 0; board < boards_; ++board) {
        Squeeze(board * blocks_, (board + 1) * blocks_, threads.scratch);
        Excite(board, board + 1, threads.scratch);
        FinishExcited(board * blocks_, (board + 1) * blocks_, threads.scratch);
      }
    } else {
      split(patches, &Convolution::Squeeze);
      split(boards_, &Convolution::Excite);
      split(patches, &Convolution::FinishExcited);
    }
  }

 private:
  // A patch is one block of one board.
  static constexpr size_t kPatch = kSquares * kBlock;

  size_t PatchOf(size_t block, size_t board) const { return block * boards_ + board; }
  float* Products(size_t patch) const { return buffers_.products + patch * buffers_.patch_stride; }
  float* Points(size_t patch) const { return buffers_.points + patch * buffers_.patch_stride; }

  // A board's means, gates, shifts and hidden units.
  float* Excitation(size_t board) const {
    return buffers_.excitation + board * (3 * blocks_ + layer_.squeeze.out_blocks) * kBlock;
  }

  void TransformInput(size_t first, size_t end, float* /*scratch*/) const {
    for (size_t patch = first; patch < end; ++patch) {
      BoardToPoints(io_.input + patch * kPatch, Points(patch), buffers_.point_stride);
    }
  }

  void MultiplyPoints(size_t first, size_t end, float* scratch) const {
    const PackedLinear& linear = layer_.linear;
    if (buffers_.compact) {
      return MultiplyCompact(linear, buffers_.points, buffers_.products, first, end);
    }
    const Arithmetic& arithmetic = *linear.arithmetic;
    const size_t matrix = blocks_ * arithmetic.panel_size(linear.in_blocks);
    const size_t rows = boards_ * kTiles;
    for (size_t point = first; point < end; ++point) {
      const size_t at = point * buffers_.point_stride;
      const Rows points{buffers_.points + at, rows * kBlock, rows, linear.in_blocks};
      arithmetic.multiply(
          {arithmetic.encode_rows(points, /*whole_boards=*/true, linear.smoothing, scratch),
           linear.weights + point * matrix,
           blocks_,
           buffers_.products + at,
           points.stride,
           {points.data + buffers_.point_stride,
            point + 1 < end ? points.blocks * points.stride : 0}});
    }
  }

  void FinishPlain(size_t first, size_t end, float* /*scratch*/) const {
    HWY_ALIGN float sums[kPatch];
    for (size_t patch = first; patch < end; ++patch) {
      PointsToBoard(Products(patch), buffers_.point_stride, sums, Products(patch + 1));
      FinishPatch(patch, sums, nullptr, layer_.linear.biases + patch / boards_ * kBlock);
    }
  }

  // The gates depend on all of a board's channels, so its sums wait in the output meanwhile. This
  // and FinishExcited count patches board by board.
  void Squeeze(size_t first, size_t end, float* /*scratch*/) const {
    for (size_t i = first; i < end; ++i) {
      const size_t block = i % blocks_;
      const size_t board = i / blocks_;
      const size_t patch = PatchOf(block, board);
      const size_t next = block + 1 < blocks_ ? patch + boards_ : board + 1;
      PointsToBoard(Products(patch), buffers_.point_stride, io_.output + patch * kPatch,
                    Products(next));
      Average(io_.output + patch * kPatch, layer_.linear.biases + block * kBlock,
              Excitation(board) + block * kBlock);
    }
  }

  HWY_FLATTEN void Excite(size_t first, size_t end, float* scratch) const {
    const size_t channels = blocks_ * kBlock;
    for (size_t board = first; board < end; ++board) {
      float* const gates = Excitation(board) + channels;
      float* const shifts = gates + channels;
      float* const hidden = shifts + channels;
      ApplyLinear(layer_.squeeze, layer_.squeeze_activation,
                  {1, kBlock, Excitation(board), nullptr, hidden}, 0, layer_.squeeze.out_blocks,
                  scratch);
      ApplyLinear(layer_.excite, Activation::kNone, {1, kBlock, hidden, nullptr, gates}, 0,
                  2 * blocks_, scratch);
      // The layer's biases have not been added yet, so they join the shifts.
#pragma omp simd
      for (size_t at = 0; at < channels; ++at) {
        gates[at] = graph::Sigmoid(gates[at]);
        shifts[at] += gates[at] * layer_.linear.biases[at];
      }
    }
  }

  void FinishExcited(size_t first, size_t end, float* /*scratch*/) const {
    for (size_t i = first; i < end; ++i) {
      const size_t patch = PatchOf(i % blocks_, i / blocks_);
      const float* const gates = Excitation(i / blocks_) + (blocks_ + i % blocks_) * kBlock;
      FinishPatch(patch, io_.output + patch * kPatch, gates, gates + blocks_ * kBlock);
    }
  }

  static void Average(const float* patch, const float* bias, float* mean) {
    for (size_t lane = 0; lane < kBlock; lane += kLanes) {
      Vec sums[4] = {Splat(0), Splat(0), Splat(0), Splat(0)};
      for (size_t square = 0; square < kSquares; square += 4) {
        for (size_t i = 0; i < 4; ++i) sums[i] += Load(patch + (square + i) * kBlock + lane);
      }
      const Vec sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
      Store(hn::MulAdd(sum, Splat(1.0f / kSquares), Load(bias + lane)), mean + lane);
    }
  }

  void FinishPatch(size_t patch, float* sums, const float* scale, const float* shift) const {
    float* const result = chaining_.store_output ? io_.output + patch * kPatch : sums;
    const float* const residual = io_.residual ? io_.residual + patch * kPatch : nullptr;
    Finish({layer_.activation, shift, scale, residual}, sums, kSquares, result);
    if (chaining_.transform_output) BoardToPoints(result, Points(patch), buffers_.point_stride);
  }

  const PackedLayer& layer_;
  Operands io_;
  WinogradBuffers buffers_;
  Chaining chaining_;
  size_t boards_;
  size_t blocks_;
};

inline void Convolve(const PackedLayer& layer, const Operands& io, const WinogradBuffers& buffers,
                     Chaining chaining, const Threads& threads) {
  Convolution(layer, io, buffers, chaining).Run(threads);
}

}  // namespace salvo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
