// Training's matrix products, whose operands both change and may have any layout.
#include <algorithm>

#include "backends/cpu/kernels/vector-inl.h"
#include "backends/cpu/training/training_kernels.h"

HWY_BEFORE_NAMESPACE();
namespace salvo::cpu::HWY_NAMESPACE {

// The right operand is packed a panel at a time, and the left one is read where it lies.
class GeneralProduct {
 public:
  static HWY_NOINLINE void Run(const graph::instruction::Multiply& product, float* panel) {
    const auto& [out, left, right] = std::tie(product.out, product.left, product.right);
    const size_t columns = product.columns;
    const size_t depth = product.depth;
    GeneralProduct part(product, panel);
    for (int pair = 0; pair < product.count; ++pair) {
      for (size_t k = 0; k < depth; k += kPanelDepth) {
        part.depth_ = std::min(kPanelDepth, depth - k);
        part.accumulates_ = product.accumulates || k > 0;
        for (size_t column = 0; column < columns; column += kBlock) {
          part.width_ = std::min(kBlock, columns - column);
          part.Pack(right, right.data + pair * right.matrix_stride + k * RowStep(right) +
                               column * ColumnStep(right));
          part.Sweep(product.rows, left.data + pair * left.matrix_stride + k * ColumnStep(left),
                     out.data + pair * out.matrix_stride + column);
        }
      }
    }
  }

 private:
  using Matrix = graph::instruction::Multiply::Matrix;

  static_assert(kBlock <= kWidestBlock);
  // Rows of a strip. Each takes two registers for its sums.
  static constexpr size_t kTallest = kRegisters >= 32 ? 8 : 6;

  static size_t RowStep(const Matrix& matrix) { return matrix.transposed ? 1 : matrix.row_stride; }
  static size_t ColumnStep(const Matrix& matrix) {
    return matrix.transposed ? matrix.row_stride : 1;
  }

  GeneralProduct(const graph::instruction::Multiply& product, float* panel)
      : panel_(panel),
        row_step_(RowStep(product.left)),
        depth_step_(ColumnStep(product.left)),
        out_stride_(product.out.row_stride),
        scale_(product.scale) {}

  HWY_INLINE void Pack(const Matrix& matrix, const float* from) const {
    const size_t line = matrix.row_stride;
    if (width_ < kBlock) std::fill_n(panel_, depth_ * kBlock, 0.0f);
    if (matrix.transposed) {
      for (size_t column = 0; column < width_; ++column) {
#pragma GCC unroll 4
        for (size_t k = 0; k < depth_; ++k) panel_[k * kBlock + column] = from[column * line + k];
      }
    } else if (width_ < kBlock) {
      for (size_t k = 0; k < depth_; ++k) std::copy_n(from + k * line, width_, panel_ + k * kBlock);
    } else {
      for (size_t k = 0; k < depth_; ++k) {
        Store(Load(from + k * line), panel_ + k * kBlock);
        Store(Load(from + k * line + kLanes), panel_ + k * kBlock + kLanes);
      }
    }
  }

  HWY_INLINE void Sweep(size_t rows, const float* left, float* out) const {
    for (size_t row = 0; row < rows;) {
      const float* const x = left + row * row_step_;
      float* const y = out + row * out_stride_;
      // Two strips of four keep the multipliers busy, where one of six and one of two would not.
      if (const size_t rest = rows - row; rest >= kTallest && rest != kTallest + 2) {
        row += Strip<kTallest>(x, y);
      } else {
        row += rest >= 4 ? Strip<4>(x, y) : Strip<1>(x, y);
      }
    }
  }

  template <size_t kRows>
  HWY_INLINE size_t Strip(const float* left, float* out) const {
    Vec sums[kRows][2];
    Repeat<kRows>([&](auto row) HWY_ATTR { sums[row][0] = sums[row][1] = Splat(0); });
    const size_t row_step = row_step_;
    const size_t depth_step = depth_step_;
    const float* const end = panel_ + depth_ * kBlock;
#pragma GCC unroll 2
    for (const float* right = panel_; right != end; right += kBlock, left += depth_step) {
      const Vec low = Load(right);
      const Vec high = Load(right + kLanes);
      Repeat<kRows>([&](auto row) HWY_ATTR {
        const Vec x = Splat(left[row * row_step]);
        sums[row][0] = hn::MulAdd(x, low, sums[row][0]);
        sums[row][1] = hn::MulAdd(x, high, sums[row][1]);
      });
    }
    const Vec scale = Splat(scale_);
    const bool direct = width_ == kBlock && !accumulates_;
    HWY_ALIGN float results[kRows * kBlock];
    float* const to = direct ? out : results;
    const size_t line = direct ? out_stride_ : kBlock;
    Repeat<kRows>([&](auto row) HWY_ATTR {
      Store(sums[row][0] * scale, to + row * line);
      Store(sums[row][1] * scale, to + row * line + kLanes);
    });
    if (!direct) Deliver(results, kRows, out);
    return kRows;
  }

  HWY_NOINLINE void Deliver(const float* results, size_t rows, float* out) const {
    for (; rows > 0; --rows, results += kBlock, out += out_stride_) {
      size_t at = 0;
      for (; at + kLanes <= width_; at += kLanes) {
        Store(accumulates_ ? Load(results + at) + Load(out + at) : Load(results + at), out + at);
      }
      for (; at < width_; ++at) out[at] = results[at] + (accumulates_ ? out[at] : 0);
    }
  }

  float* const panel_;
  const size_t row_step_;
  const size_t depth_step_;
  const size_t out_stride_;
  const float scale_;
  size_t depth_ = 0;
  size_t width_ = 0;
  bool accumulates_ = false;
};

}  // namespace salvo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
