// What a device must be able to do to train any graph: five instructions. Their pointers are to the
// device's own memory, and to unpadded tensors. These are fp32, unless a format says otherwise,
// which it does only for a device that asks for it.
#pragma once

#include <optional>

#include "graph/training/gradient_formulas.h"
#include "graph/training/optimiser_formulas.h"

namespace graph {

using Formula = op::RowOperationOr<
    formula::Clear, formula::ActivateBack, formula::BatchNormFactors, formula::BatchNormFactorsBack,
    formula::BatchNormBack, formula::LayerNormBack, formula::Softmax, formula::SoftmaxBack,
    formula::SumSquares, formula::GatherMomentum, formula::ToUnitLength, formula::Update>;

// Nothing unless the operation, a graph::Operation, is a row operation.
std::optional<Formula> FormulaOf(const auto& operation) {
  std::optional<Formula> formula;
  const auto keep = [&]<typename Op>(const Op& op) {
    if constexpr (std::is_assignable_v<Formula&, Op>) formula = op;
  };
  std::visit(keep, operation);
  return formula;
}

namespace instruction {

// Runs a formula for each row of the result.
struct ForRows {
  // For plain arrays, all of which are `rows` runs of `width`. Each run counts as a position.
  static ForRows OverArrays(const Formula& formula, int rows, int width, float* result = nullptr,
                            float* first = nullptr, float* second = nullptr) {
    const auto runs = [width](float* data) { return Operand::Plain(data, {1, width}); };
    return {formula, {rows, runs(result), {runs(first), runs(second)}}};
  }

  Formula formula;
  Operands operands;
};

// For each group of rows and each channel, the sum of x and, given y, that of x * y.
struct SumColumns {
  int groups;
  int rows;
  int channels;
  float* sums;
  const float* x;
  float* products = nullptr;
  const float* y = nullptr;
  bool accumulates = false;
  NumberFormat x_format = NumberFormat::kFp32;
  NumberFormat y_format = NumberFormat::kFp32;
};

// out[rows][columns] = scale * left[rows][depth] * right[depth][columns], `count` times over.
struct Multiply {
  struct Matrix {
    Matrix Transposed() const { return {data, row_stride, matrix_stride, !transposed, format}; }

    float* data;
    int row_stride;  // As it is stored.
    size_t matrix_stride = 0;
    bool transposed = false;
    NumberFormat format = NumberFormat::kFp32;
  };

  int rows;
  int columns;
  int depth;
  Matrix out;  // Never transposed.
  Matrix left;
  Matrix right;
  bool accumulates = false;
  float scale = 1;
  int count = 1;
};

// A 3x3 layer. Tensors are [position][cell][channel], and filters [output][tap][input].
struct Convolution {
  int positions;
  int inputs;
  int outputs;
  const float* x;
  const float* filters;
  NumberFormat x_format = NumberFormat::kFp32;
  NumberFormat result_format = NumberFormat::kFp32;  // Of y, and of x's gradient.
  bool x_is_input = false;  // Of the whole graph: it is mostly zeros, and has no gradient.
};

struct Convolve {
  Convolution layer;
  float* y;
};

struct ConvolveBack {
  Convolution layer;
  const float* y_gradient;
  float* x_gradient;       // Null if it is not wanted.
  float* filter_gradient;  // Is added to.
  NumberFormat y_gradient_format = NumberFormat::kFp32;
};

}  // namespace instruction

using Instruction =
    std::variant<instruction::ForRows, instruction::SumColumns, instruction::Multiply,
                 instruction::Convolve, instruction::ConvolveBack>;

}  // namespace graph
