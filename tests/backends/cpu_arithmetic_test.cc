#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "backends/cpu/kernels/kernels.h"

namespace salvo::cpu {
namespace {

constexpr size_t kInBlocks = 3;

// The largest error of a product in int16, where each row and each output has a length of 1.
double LargestError(const Kernels& kernels, size_t rows, bool whole_boards, const auto& input,
                    const auto& weight) {
  const Arithmetic& arithmetic = kernels.arithmetic(Precision::kInt16);
  const size_t block = kernels.block;
  const size_t depth = kInBlocks * block;
  std::vector<float> x(rows * depth);
  std::vector<float> panel(depth * block);
  const auto x_at = [&](size_t row, size_t in) -> float& {
    return x[(in / block * rows + row) * block + in % block];
  };
  for (size_t in = 0; in < depth; ++in) {
    for (size_t row = 0; row < rows; ++row) x_at(row, in) = input(row, in, depth);
    for (size_t out = 0; out < block; ++out) panel[in * block + out] = weight(out, in, depth);
  }
  std::vector<float> encoded(arithmetic.panel_size(kInBlocks));
  std::vector<float> scratch(ScratchToEncode(rows, depth));
  std::vector<float> y(rows * block);
  arithmetic.encode_panel(panel.data(), kInBlocks, encoded.data());
  const Rows plain{x.data(), rows * block, rows, kInBlocks};
  arithmetic.multiply({arithmetic.encode_rows(plain, whole_boards, scratch.data()), encoded.data(),
                       1, y.data(), 0});

  double largest = 0;
  for (size_t at = 0; at < y.size(); ++at) {
    double error = -y[at];
    for (size_t in = 0; in < depth; ++in)
      error += double{x_at(at / block, in)} * panel[in * block + at % block];
    if (!(std::abs(error) <= largest)) largest = std::abs(error);
  }
  return largest;
}

TEST(CpuArithmetic, Int16MultipliesAnyNumberOfRows) {
  std::mt19937 random(1);
  const auto noise = [&](size_t /*line*/, size_t /*in*/, size_t depth) {
    return std::normal_distribution<float>()(random) / std::sqrt(static_cast<float>(depth));
  };
  for (const Kernels& kernels : AvailableKernels()) {
    for (size_t rows = 1; rows <= 60; ++rows) {
      EXPECT_LT(LargestError(kernels, rows, rows % 8 == 0, noise, noise), 5e-4)
          << kernels.instruction_set << ", " << rows << " rows";
    }
  }
}

// A large number takes nearly a whole length, and paired words add such an input to such a weight.
TEST(CpuArithmetic, Int16HasRoomForALargeInputBesideALargeWeight) {
  for (const float sign : {-1.0f, 1.0f}) {
    const auto spike = [sign](size_t line, size_t in, size_t /*depth*/) {
      return in == line ? sign : 0.01f;
    };
    for (const Kernels& kernels : AvailableKernels()) {
      EXPECT_LT(LargestError(kernels, kernels.block, false, spike, spike), 5e-4)
          << kernels.instruction_set;
    }
  }
}

}  // namespace
}  // namespace salvo::cpu
