// A 3x3 layer over the input planes, and its filters' gradient. Nine in ten of those numbers are
// zero, and in a narrow tower Winograd's method would spend a fifth of each step on them.
#include <algorithm>
#include <bit>
#include <vector>

#include "backends/cpu/kernels/vector-inl.h"
#include "backends/cpu/training/training_kernels.h"

HWY_BEFORE_NAMESPACE();
namespace salvo::cpu::HWY_NAMESPACE {

// Works on one vector of outputs at a time, with its filters as [input][tap][lane].
class SparseConvolution {
 public:
  SparseConvolution(const graph::instruction::Convolution& layer, float* scratch)
      : layer_(layer), taps_(scratch), cell_ends_(size_t{kSquares} * layer.positions) {
    std::vector<int> inputs(layer.inputs);
    const float* x = layer.x;
    for (size_t& end : cell_ends_) {
      size_t count = 0;
      for (int input = 0; input < layer.inputs; ++input) {
        inputs[count] = input;
        count += std::bit_cast<uint32_t>(*x++) != 0 ? 1 : 0;
      }
      nonzero_.insert(nonzero_.end(), inputs.data(), inputs.data() + count);
      end = nonzero_.size();
    }
  }

  HWY_NOINLINE void Forward(float* y) const {
    for (size_t first = 0; first < outputs_; first += kLanes) {
      std::fill_n(taps_, inputs_ * kTaps * kLanes, 0.0f);
      ForWeights(first, [&](size_t stored, float& own) { own = layer_.filters[stored]; });
      for (size_t start = 0; start < cell_ends_.size(); start += kSquares) {
        HWY_ALIGN float board[kBoardSize] = {};
        for (size_t cell = start; cell < start + kSquares; ++cell) {
          Vec sums[kTaps];
          Repeat<kTaps>([&](auto tap) HWY_ATTR { sums[tap] = Load(board + Reader(cell, tap)); });
          ForInputs(cell, [&](Vec x, const float* taps) HWY_ATTR {
            Repeat<kTaps>([&](auto tap) HWY_ATTR {
              sums[tap] = hn::MulAdd(x, Load(taps + tap * kLanes), sums[tap]);
            });
          });
          Repeat<kTaps>([&](auto tap) HWY_ATTR { Store(sums[tap], board + Reader(cell, tap)); });
        }
        for (size_t cell = start; cell < start + kSquares; ++cell)
          CopyLanes(board + Reader(cell, kCentre), first, y + cell * outputs_ + first);
      }
    }
  }

  HWY_NOINLINE void Backward(const graph::instruction::ConvolveBack& back) const {
    for (size_t first = 0; first < outputs_; first += kLanes) {
      std::fill_n(taps_, inputs_ * kTaps * kLanes, 0.0f);
      HWY_ALIGN float board[kBoardSize] = {};
      for (size_t start = 0; start < cell_ends_.size(); start += kSquares) {
        for (size_t cell = start; cell < start + kSquares; ++cell)
          CopyLanes(back.y_gradient + cell * outputs_ + first, first,
                    board + Reader(cell, kCentre));
        for (size_t cell = start; cell < start + kSquares; ++cell) {
          Vec dy[kTaps];
          Repeat<kTaps>([&](auto tap) HWY_ATTR { dy[tap] = Load(board + Reader(cell, tap)); });
          ForInputs(cell, [&](Vec x, float* taps) HWY_ATTR {
            Repeat<kTaps>([&](auto tap) HWY_ATTR {
              Store(hn::MulAdd(x, dy[tap], Load(taps + tap * kLanes)), taps + tap * kLanes);
            });
          });
        }
      }
      ForWeights(first, [&](size_t stored, float own) { back.filter_gradient[stored] += own; });
    }
  }

 private:
  static constexpr size_t kWidth = 10;  // The board has a margin of one cell.
  static constexpr size_t kBoardSize = kWidth * kWidth * kLanes;
  static constexpr size_t kCentre = kTaps / 2;

  // The place on a board of the output that sees a cell through that tap.
  static HWY_INLINE size_t Reader(size_t cell, size_t tap) {
    return ((cell / 8 % 8 + 2 - tap / 3) * kWidth + cell % 8 + 2 - tap % 3) * kLanes;
  }

  HWY_INLINE void CopyLanes(const float* from, size_t first, float* to) const {
    if (first + kLanes <= outputs_) return Store(Load(from), to);
    std::copy_n(from, outputs_ - first, to);
  }

  // Calls visit(place in the layer's filters, the same number here) for the outputs from `first`.
  HWY_INLINE void ForWeights(size_t first, const auto& visit) const {
    for (size_t input = 0; input < inputs_; ++input) {
      for (size_t tap = 0; tap < kTaps; ++tap) {
        float* const lanes = taps_ + (input * kTaps + tap) * kLanes;
        for (size_t lane = 0; lane < std::min(kLanes, outputs_ - first); ++lane)
          visit(((first + lane) * kTaps + tap) * inputs_ + input, lanes[lane]);
      }
    }
  }

  // Calls visit(value, its taps) for each of a cell's inputs that is not zero.
  HWY_INLINE void ForInputs(size_t cell, const auto& visit) const {
    const float* const x = layer_.x + cell * inputs_;
    float* const taps = taps_;
    const int* const end = nonzero_.data() + cell_ends_[cell];
    for (const int* input = nonzero_.data() + (cell > 0 ? cell_ends_[cell - 1] : 0); input != end;
         ++input) {
      visit(Splat(x[*input]), taps + *input * kTaps * kLanes);
    }
  }

  const graph::instruction::Convolution layer_;
  const size_t inputs_ = layer_.inputs;
  const size_t outputs_ = layer_.outputs;
  float* const taps_;  // Smaller than the points of one position, for which there is always room.
  std::vector<int> nonzero_;
  std::vector<size_t> cell_ends_;  // In nonzero_.
};

}  // namespace salvo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
