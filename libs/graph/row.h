// How a formula sees tensors. A formula computes one row of a result, and is written once against
// the interface of HostRow. A device runs it with a Row of its own that has the same members.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>

namespace graph {

// A tensor is [position][row][channel]. The number of positions, the batch, is left open.
struct Shape {
  int size() const { return rows * channels; }
  friend bool operator==(Shape, Shape) = default;

  int rows = 0;
  int channels = 0;
};

// Convolutions and attention take the rows for the cells of a square grid, one line after another.
inline constexpr int kGridSide = 8;
inline constexpr int kGridCells = kGridSide * kGridSide;
inline constexpr int kConvolutionTaps = 9;  // A 3x3 kernel.

// Only a GPU has any but the first. The last stops at fp16's largest number instead of overflowing.
enum class NumberFormat { kFp32, kFp16, kBf16, kSaturatingFp16 };

// Where a tensor lies in a device's memory.
struct Operand {
  // Unpadded, with numbers of its own for each position.
  static Operand Plain(void* data, Shape shape, NumberFormat format = NumberFormat::kFp32) {
    return {data, shape, shape.channels, shape.size(), format};
  }

  constexpr size_t StartOf(int position, int row) const {
    return static_cast<size_t>(position) * position_stride + row * row_stride;
  }

  void* data = nullptr;
  Shape shape = {};
  int row_stride = 0;       // Any numbers beyond the channels are padding, kept at zero.
  int position_stride = 0;  // 0 for a parameter.
  NumberFormat format = NumberFormat::kFp32;
};

// The tensors of one use of a formula. The result may take the place of an input of its shape.
struct Operands {
  static constexpr int kMaxInputs = 5;

  int positions;
  Operand result;
  std::array<Operand, kMaxInputs> inputs = {};
};

// One row of a result, on the processor. Its loops take the vectors of whichever function they are
// inlined in.
struct HostRow {
  // An input's row of the same number, to be indexed by channel. A lone row serves every row.
  const float* Input(int input) const { return Input(input, shape(input).rows == 1 ? 0 : index); }
  // Any row of the same position.
  const float* Input(int input, int row) const {
    const Operand& operand = operands.inputs[input];
    return static_cast<const float*>(operand.data) + operand.StartOf(position, row);
  }
  Shape shape(int input) const { return operands.inputs[input].shape; }
  bool Has(int input) const { return operands.inputs[input].data != nullptr; }

  // These call a function with each channel, in any order or at once. Set stores what it returns,
  // and Sum and Max give the combined result to every caller.
  void Each(const auto& visit) const {
#pragma omp simd
    for (int c = 0; c < width; ++c) visit(c);
  }
  void Set(const auto& value) const {
    float* const result = static_cast<float*>(operands.result.data) + start;
    Each([&](int c) { result[c] = value(c); });
  }
  float Sum(const auto& term) const {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int c = 0; c < width; ++c) sum += term(c);
    return sum;
  }
  float Max(const auto& term) const {
    float top = -INFINITY;
#pragma omp simd reduction(max : top)
    for (int c = 0; c < width; ++c) {
      const float value = term(c);
      top = value > top ? value : top;
    }
    return top;
  }
  static void Once(const auto& act) { act(); }

  const Operands& operands;
  int position;
  int index;  // Within the position.
  int width = operands.result.shape.channels;
  // The row's place in the result, and in any other array of that shape that a formula points to.
  size_t start = operands.result.StartOf(position, index);
};

// Takes copies, so that the compiler knows that no store changes them.
inline void RunOnHost(const auto formula, const Operands operands) {
  for (int position = 0; position < operands.positions; ++position) {
    for (int row = 0; row < operands.result.shape.rows; ++row) {
      formula(HostRow{operands, position, row});
    }
  }
}

}  // namespace graph
