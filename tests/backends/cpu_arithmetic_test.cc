#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "backends/cpu/kernels/kernels.h"

namespace salvo::cpu {
namespace {

struct ProductCase {
  Precision precision;
  size_t rows;
  size_t in_blocks = 3;
  bool whole_boards = false;
};

// Against sums in double precision.
double LargestError(const Kernels& kernels, const ProductCase& product, const auto& input,
                    const auto& weight) {
  const size_t rows = product.rows, in_blocks = product.in_blocks;
  const Arithmetic& arithmetic = kernels.arithmetic(product.precision);
  const size_t block = kernels.block;
  const size_t depth = in_blocks * block;
  const std::vector<float> ones(depth, 1);
  const Smoothing none{ones, std::vector<float>(depth), ones};
  std::vector<float> x(rows * depth);
  std::vector<float> panel(depth * block);
  const auto x_at = [&](size_t row, size_t in) -> float& {
    return x[(in / block * rows + row) * block + in % block];
  };
  for (size_t in = 0; in < depth; ++in) {
    for (size_t row = 0; row < rows; ++row) x_at(row, in) = input(row, in, depth);
    for (size_t out = 0; out < block; ++out) panel[in * block + out] = weight(out, in, depth);
  }
  std::vector<float> encoded(arithmetic.panel_size(in_blocks));
  std::vector<float> scratch(ScratchToEncode(rows, depth));
  std::vector<float> y(rows * block);
  arithmetic.encode_panel(panel.data(), in_blocks, &none, encoded.data());
  const Rows plain{x.data(), rows * block, rows, in_blocks};
  arithmetic.multiply({arithmetic.encode_rows(plain, product.whole_boards, &none, scratch.data()),
                       encoded.data(), 1, y.data(), 0});

  double largest = 0;
  for (size_t at = 0; at < y.size(); ++at) {
    double error = -y[at];
    for (size_t in = 0; in < depth; ++in)
      error += double{x_at(at / block, in)} * panel[in * block + at % block];
    largest = std::isnan(error) ? INFINITY : std::max(largest, std::abs(error));
  }
  return largest;
}

TEST(CpuArithmetic, IntegersMultiplyAnyNumberOfRows) {
  std::mt19937 random(1);
  // Each row and each output has a length of about 1.
  const auto noise = [&](size_t /*line*/, size_t /*in*/, size_t depth) {
    return std::normal_distribution<float>()(random) / std::sqrt(static_cast<float>(depth));
  };
  for (const Kernels& kernels : AvailableKernels()) {
    for (size_t rows = 1; rows <= 60; ++rows) {
      SCOPED_TRACE(testing::Message() << kernels.instruction_set << ", " << rows << " rows");
      EXPECT_LT(LargestError(kernels, {Precision::kInt16, rows, 3, rows % 8 == 0}, noise, noise),
                5e-4);
      // A word of int8 takes two blocks, so an odd one is left over.
      EXPECT_LT(LargestError(kernels, {Precision::kInt8, rows, 3 + rows % 2}, noise, noise), 0.025);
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
      EXPECT_LT(LargestError(kernels, {Precision::kInt16, kernels.block}, spike, spike), 5e-4)
          << kernels.instruction_set;
    }
  }
}

// Runs of equal inputs that meet equal weights make the largest sums that any can: of a pair, of a
// block, and of a whole row. A sum that saturated or wrapped would lose a good part of 1.
TEST(CpuArithmetic, Int8HasRoomForInputsThatMatchTheirWeights) {
  for (const Kernels& kernels : AvailableKernels()) {
    const size_t lanes = kernels.block / 2;
    for (const size_t in_blocks : {1, 2, 257}) {
      for (size_t run = 1; run <= kernels.block; ++run) {
        const auto matched = [&](size_t line, size_t in, size_t /*depth*/) {
          // The channels of a pair lie a vector apart.
          const bool in_run = in % lanes * 2 + in / lanes % 2 < run;
          const float size = 1 / std::sqrt(static_cast<float>(run * in_blocks));
          return in_run ? (line % 2 == 0 ? size : -size) : 0;
        };
        EXPECT_LT(LargestError(kernels, {Precision::kInt8, 2, in_blocks}, matched, matched), 0.025)
            << kernels.instruction_set << ", " << in_blocks << " blocks, runs of " << run;
      }
    }
  }
}

TEST(CpuArithmetic, Int8MultipliesZeros) {
  const auto zero = [](size_t /*line*/, size_t /*in*/, size_t /*depth*/) { return 0.0f; };
  for (const Kernels& kernels : AvailableKernels()) {
    EXPECT_LT(LargestError(kernels, {Precision::kInt8, 5}, zero, zero), 1e-20)
        << kernels.instruction_set;
  }
}

}  // namespace
}  // namespace salvo::cpu
