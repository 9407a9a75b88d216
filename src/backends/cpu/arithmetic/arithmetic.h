// Matrix products in each number format.
//
// Tensors here are "blocked": [block][row][lane]. A block is as many channels as two vectors
// hold, the last one padded, and the rows run over every position of a pass. A matrix of weights is
// a "panel" for each block of outputs, as [input channel][lane].
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace salvo::cpu {

enum class Precision { kFp32, kBf16, kInt16, kInt8 };
inline constexpr std::array kPrecisionNames{"fp32", "bf16", "int16", "int8"};

// Some rows of a tensor, as they are or encoded. Encoded ones lie in groups, as
// [group][block][row][word], so that a product reads them in order.
struct Rows {
  const float* data;
  size_t stride;  // From one block to the next.
  size_t count;
  size_t blocks;
  // Of encoded integers, two for each row: a step, and an offset or the term of its paired words.
  const float* scales = nullptr;
  // Of int8 that sums in halves: a word for each encoded block of each row, in the same order. It
  // has the steps of the two halves, as multiples of the row's.
  const float* multiples = nullptr;
};

inline constexpr size_t kGroupRows = 12;  // A whole number of the products' strips.

// Where an encoded row starts, in rows of one block.
inline size_t PlaceOfRow(size_t row, size_t blocks) {
  return row / kGroupRows * kGroupRows * blocks + row % kGroupRows;
}

struct Product {
  Rows input;  // Encoded.
  const float* panels;
  size_t out_blocks;
  float* output;
  size_t output_stride;
  // Fetched meanwhile, as are the weights that follow the panels.
  std::span<const float> next_input = {};
};

// Evens out the input channels of a product in int8, which all share a row's few steps. An input
// becomes x * gain + shift, and its weights are multiplied by the factor, which undoes the gain.
// Each has a number for every channel of the padded input.
struct Smoothing {
  std::vector<float> gains;
  std::vector<float> shifts;
  std::vector<float> factors;
};

// Matrix products in one number format, on one instruction set. Inputs and results are always fp32.
// Encoded numbers are packed into words, which are stored and counted as floats.
struct Arithmetic {
  // Whether the processor has instructions for the format. Otherwise it is slower than fp32.
  bool native;
  size_t (*panel_size)(size_t in_blocks);
  // int8 needs a smoothing, here and for the rows. The other formats take none.
  void (*encode_panel)(const float* panel, size_t in_blocks, const Smoothing*, float* encoded);
  // `whole_boards` lets each four rows share a scale. The scratch needed is ScratchToEncode.
  Rows (*encode_rows)(const Rows&, bool whole_boards, const Smoothing*, float* scratch);
  void (*multiply)(const Product&);
  // Keeps the multipliers busy, without touching memory, and returns the multiply-adds done.
  int64_t (*spin)(int64_t rounds);
};

// In floats. The widest encoding takes half of them, and the rest is for scales and rounding up.
inline size_t ScratchToEncode(size_t rows, size_t padded_channels) {
  return (rows + kGroupRows) * (padded_channels / 2 + 32) + 32;
}

// By precision.
using Arithmetics = std::array<const Arithmetic*, kPrecisionNames.size()>;

}  // namespace salvo::cpu
