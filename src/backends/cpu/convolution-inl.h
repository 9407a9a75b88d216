#if defined(SALVO_CPU_CONVOLUTION_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SALVO_CPU_CONVOLUTION_INL_H
#undef SALVO_CPU_CONVOLUTION_INL_H
#else
#define SALVO_CPU_CONVOLUTION_INL_H
#endif

#include "backends/cpu/compact-inl.h"
#include "backends/cpu/dense-inl.h"
#include "backends/cpu/winograd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace salvo::cpu::HWY_NAMESPACE {

// A 3x3 layer: one matrix product for each Winograd point, between two transforms. Each block of
// each board is transformed back, finished and transformed for the next layer in one go.
class Convolution {
 public:
  Convolution(const PackedLayer& layer, const Operands& io, const Scratch& scratch,
              Chaining chaining)
      : layer_(layer),
        io_(io),
        scratch_(scratch),
        chaining_(chaining),
        boards_(io.rows / kSquares),
        blocks_(layer.linear.out_blocks) {}

  void Run(const Team& team) const {
    const auto split = [&](size_t items, void (Convolution::*step)(size_t, size_t, float*) const) {
      team.Split(items,
                 [&](size_t first, size_t end, float* room) { (this->*step)(first, end, room); });
    };
    const size_t patches = blocks_ * boards_;
    if (!chaining_.input_is_transformed) {
      split(layer_.linear.in_blocks * boards_, &Convolution::TransformInput);
    }
    split(scratch_.compact ? 2 * blocks_ : kPoints, &Convolution::MultiplyPoints);
    if (!layer_.squeeze.weights) {
      split(patches, &Convolution::FinishPlain);
    } else if (team.size == 1) {
      // A board at a time, while it is in the first-level cache.
      for (size_t board = 0; board < boards_; ++board) {
        Squeeze(board * blocks_, (board + 1) * blocks_, team.room);
        Excite(board, board + 1, team.room);
        FinishExcited(board * blocks_, (board + 1) * blocks_, team.room);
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
  float* Products(size_t patch) const { return scratch_.products + patch * scratch_.patch_stride; }
  float* Points(size_t patch) const { return scratch_.points + patch * scratch_.patch_stride; }

  // A board's means, gates, shifts and hidden units.
  float* Excitation(size_t board) const {
    return scratch_.excitation + board * (3 * blocks_ + layer_.squeeze.out_blocks) * kBlock;
  }

  void TransformInput(size_t first, size_t end, float* /*room*/) const {
    for (size_t patch = first; patch < end; ++patch) {
      BoardToPoints(io_.input + patch * kPatch, Points(patch), scratch_.point_stride);
    }
  }

  void MultiplyPoints(size_t first, size_t end, float* room) const {
    const PackedLinear& linear = layer_.linear;
    if (scratch_.compact) {
      return MultiplyCompact(linear, scratch_.points, scratch_.products, first, end);
    }
    const Arithmetic& arithmetic = *linear.arithmetic;
    const size_t matrix = blocks_ * arithmetic.panel_size(linear.in_blocks);
    const size_t rows = boards_ * kTiles;
    for (size_t point = first; point < end; ++point) {
      const size_t at = point * scratch_.point_stride;
      const Rows points{scratch_.points + at, rows * kBlock, rows, linear.in_blocks};
      arithmetic.multiply({arithmetic.encode_rows(points, /*whole_boards=*/true, room),
                           linear.weights + point * matrix,
                           blocks_,
                           scratch_.products + at,
                           points.stride,
                           {points.data + scratch_.point_stride,
                            point + 1 < end ? points.blocks * points.stride : 0}});
    }
  }

  void FinishPlain(size_t first, size_t end, float* /*room*/) const {
    HWY_ALIGN float sums[kPatch];
    for (size_t patch = first; patch < end; ++patch) {
      PointsToBoard(Products(patch), scratch_.point_stride, sums, Products(patch + 1));
      FinishPatch(patch, sums, nullptr, layer_.linear.biases + patch / boards_ * kBlock);
    }
  }

  // The gates depend on all of a board's channels, so its sums wait in the output meanwhile. This
  // and FinishExcited count patches board by board.
  void Squeeze(size_t first, size_t end, float* /*room*/) const {
    for (size_t i = first; i < end; ++i) {
      const size_t block = i % blocks_;
      const size_t board = i / blocks_;
      const size_t patch = PatchOf(block, board);
      const size_t next = block + 1 < blocks_ ? patch + boards_ : board + 1;
      PointsToBoard(Products(patch), scratch_.point_stride, io_.output + patch * kPatch,
                    Products(next));
      Average(io_.output + patch * kPatch, layer_.linear.biases + block * kBlock,
              Excitation(board) + block * kBlock);
    }
  }

  void Excite(size_t first, size_t end, float* room) const {
    const size_t channels = blocks_ * kBlock;
    for (size_t board = first; board < end; ++board) {
      float* const gates = Excitation(board) + channels;
      float* const shifts = gates + channels;
      float* const hidden = shifts + channels;
      ApplyLinear(layer_.squeeze, layer_.squeeze_activation,
                  {1, kBlock, Excitation(board), nullptr, hidden}, 0, layer_.squeeze.out_blocks,
                  room);
      ApplyLinear(layer_.excite, Activation::kNone, {1, kBlock, hidden, nullptr, gates}, 0,
                  2 * blocks_, room);
      for (size_t at = 0; at < channels; at += kLanes) {
        const Vec gate = Sigmoid(Load(gates + at));
        Store(gate, gates + at);
        Store(hn::MulAdd(gate, Load(layer_.linear.biases + at), Load(shifts + at)), shifts + at);
      }
    }
  }

  void FinishExcited(size_t first, size_t end, float* /*room*/) const {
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
    if (chaining_.transform_output) BoardToPoints(result, Points(patch), scratch_.point_stride);
  }

  const PackedLayer& layer_;
  Operands io_;
  Scratch scratch_;
  Chaining chaining_;
  size_t boards_;
  size_t blocks_;
};

inline void Convolve(const PackedLayer& layer, const Operands& io, const Scratch& scratch,
                     Chaining chaining, const Team& team) {
  Convolution(layer, io, scratch, chaining).Run(team);
}

}  // namespace salvo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
