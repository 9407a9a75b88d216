// Single kernels, against plain loops in double precision, on inputs that networks seldom give.
#include <cmath>
#include <numeric>
#include <random>

#include "backends/cuda/inference/dense_multiplier.h"
#include "base/status_macros.h"
#include "cuda/emulated_gpu.h"
#include "cuda_host/driver.h"
#include "support/status_matchers.h"

namespace salvo::cuda {
namespace {

class SingleKernel : public EmulatedGpu {
 protected:
  static constexpr Queue kQueue{nullptr, /*half=*/true};
  static constexpr float kLargestHalf = 65504;

  void SetUp() override { ASSERT_OK(SelectGpu(0)); }

  // Eighths, which fp16 holds exactly.
  std::vector<float> Random(int count) {
    std::vector<float> values(count);
    for (float& value : values) value = static_cast<float>(random_() % 17) / 8 - 1;
    return values;
  }

  void* Halves(std::span<const float> values) {
    return memory_.emplace_back(UploadAs(/*half=*/true, values).value()).get();
  }
  float* Floats(std::span<const float> values) {
    return static_cast<float*>(
        memory_.emplace_back(UploadAs(/*half=*/false, values).value()).get());
  }

  int8_t* Bytes(std::span<const float> values) {
    const std::vector<int8_t> bytes(values.begin(), values.end());
    return static_cast<int8_t*>(
        memory_.emplace_back(Upload(std::as_bytes(std::span(bytes))).value()).get());
  }

  absl::Status Multiply(int tile, Arithmetic arithmetic, const ProductArguments& product) {
    DenseMultiplier multiplier;
    ASSIGN_OR_RETURN(const DeviceInfo device, OpenDevice(0));
    RETURN_IF_ERROR(multiplier.Start({.product_tile = tile}, device, nullptr));
    RETURN_IF_ERROR(multiplier.Enqueue(kQueue, {}, arithmetic, product));
    return Check(driver().cuStreamSynchronize(nullptr), "testing");
  }

  static std::vector<float> Read(const void* halves, int count) {
    std::vector<uint16_t> bits(count);
    EXPECT_EQ(CopyToHost(halves, std::as_writable_bytes(std::span(bits))), absl::OkStatus());
    std::vector<float> values(count);
    std::ranges::transform(bits, values.begin(), cuda_host::FromHalf);
    return values;
  }

  // Relative to the size of a large number. NaN counts as infinitely wrong.
  static double LargestError(std::span<const float> given, std::span<const double> wanted) {
    double largest = 0;
    for (size_t i = 0; i < given.size(); ++i) {
      const double error = std::abs(given[i] - wanted[i]) / std::max(1.0, std::abs(wanted[i]));
      largest = std::max(largest, std::isnan(error) ? INFINITY : error);
    }
    return largest;
  }

 private:
  std::mt19937 random_{1};
  std::vector<DeviceMemory> memory_;
};

TEST_F(SingleKernel, SaturatesInfinitiesAndKeepsNans) {
  const std::vector<float> sums{INFINITY, -INFINITY, kLargestHalf, NAN, 60000, -60000, 1, 0};
  const std::vector<float> biases{-10000, 0, 0, 0, 60000, -60000, 1, 0};
  void* const output = Halves(sums);
  ASSERT_OK(FinishInPlace(kQueue, 1, {Floats(biases), nullptr, Activation::kNone, output, 8}));
  EXPECT_THAT(Read(output, 8),
              testing::ElementsAre(55488, -kLargestHalf, kLargestHalf, testing::IsNan(),
                                   kLargestHalf, -kLargestHalf, 2, 0));
}

TEST_F(SingleKernel, NormalisesRowsOfAnyWidth) {
  constexpr int kRows = 5;
  for (const int real : {3, 250, 1024, 1027, 8192}) {
    for (const Activation activation : {Activation::kNone, Activation::kSquaredRelu}) {
      const int width = Groups(real, 8) * 8;
      const std::vector<float> sums = Random(kRows * width), residual = Random(kRows * width);
      const std::vector<float> biases = Random(width), gammas = Random(width),
                               betas = Random(width);
      std::vector<double> wanted(sums.size());
      for (int start = 0; start < kRows * width; start += width) {
        double mean = 0, square = 0;
        for (int c = 0; c < real; ++c) {
          double x = sums[start + c] + residual[start + c] + biases[c];
          if (activation != Activation::kNone) x = x > 0 ? x * x : 0;
          wanted[start + c] = x;
          mean += x / real;
          square += x * x / real;
        }
        for (int c = 0; c < width; ++c) {
          const double x = c < real ? wanted[start + c] - mean : 0;
          wanted[start + c] = x / std::sqrt(square - mean * mean + 0.01) * gammas[c] + betas[c];
        }
      }
      const Epilogue epilogue{Floats(biases), Halves(residual), activation, Halves(sums), width};
      ASSERT_OK(FinishAndNormalise(kQueue,
                                   {epilogue, Floats(gammas), Floats(betas), real, 0.01f, kRows}));
      EXPECT_LT(LargestError(Read(epilogue.output, kRows * width), wanted), 1e-3) << real;
    }
  }
}

TEST_F(SingleKernel, AttendsWithHeadsOfAnySizeDespiteOverflow) {
  constexpr int kHeads = 2;
  machine.devices[0].shared_bytes = 64 << 10;  // Turing's.
  for (const int size : {16, 48, kLargestMmaHead, kLargestMmaHead + 16}) {
    const int width = kHeads * size;
    std::vector<float> projections = Random(kSquares * 3 * width);
    std::vector<float> pairs = Random(kHeads * kSquares * kSquares);
    const std::vector<float> biases = Random(3 * width);
    // In a query, a key, a value and a pair's bias.
    projections[0] = projections[4 * width + 1] = projections[9 * width - 1] = pairs[700] =
        INFINITY;
    const auto finite = [](float x) -> double { return std::min(x, kLargestHalf); };
    const auto at = [&](int square, int c) { return finite(projections[square * 3 * width + c]); };
    std::vector<double> wanted(size_t{1} * kSquares * width);
    for (int i = 0; i < kHeads * kSquares; ++i) {
      const int first = i / kSquares * size, square = i % kSquares;
      std::array<double, kSquares> weights{};
      for (int other = 0; other < kSquares; ++other) {
        weights[other] = finite(pairs[i * kSquares + other]);
        for (int c = first; c < first + size; ++c)
          weights[other] += (at(square, c) + biases[c]) * at(other, width + c);
      }
      const double top = std::ranges::max(weights);
      double total = 0;
      for (double& weight : weights) total += weight = std::exp(weight - top);
      for (int c = first; c < first + size; ++c) {
        for (int other = 0; other < kSquares; ++other) {
          wanted[square * width + c] +=
              weights[other] / total * (at(other, 2 * width + c) + biases[2 * width + c]);
        }
      }
    }
    for (const bool on_tensor_cores : {false, true}) {
      void* const output = Halves(Random(kSquares * width));
      ASSERT_OK(Attend(kQueue, 1, on_tensor_cores,
                       {Halves(projections), Floats(biases), Halves(pairs), output, kHeads, size}));
      EXPECT_LT(LargestError(Read(output, kSquares * width), wanted), 4e-3)
          << size << " " << on_tensor_cores;
    }
  }
}

// Each size passes one of the largest tile, and fills none.
TEST_F(SingleKernel, EveryProductHasTheWholeEpilogue) {
  constexpr int kRows = 259, kDepth = 48, kOutputs = 144;
  std::vector<float> input = Random(kRows * kDepth), weights = Random(kOutputs * kDepth);
  const std::vector<float> biases = Random(kOutputs), residual = Random(kRows * kOutputs);
  const std::vector<float> factors = Random(kOutputs), offsets = Random(kOutputs);
  const std::vector<float> scales = Random(kOutputs), shifts = Random(kOutputs);
  for (const Arithmetic arithmetic :
       {Arithmetic::kFp32Sums, Arithmetic::kFp16Sums, Arithmetic::kInt8}) {
    const bool int8 = arithmetic == Arithmetic::kInt8;
    for (float& x : input) x *= int8 ? 8 : 1;
    for (float& x : weights) x *= int8 ? 8 : 1;
    std::vector<double> wanted(residual.size());
    for (size_t i = 0; i < wanted.size(); ++i) {
      const size_t c = i % kOutputs;
      const float* const row = &input[i / kOutputs * kDepth];
      double x = std::inner_product(row, row + kDepth, &weights[c * kDepth], 0.0);
      x = (int8 ? x * scales[c] + shifts[c] : x) + biases[c] + residual[i];
      wanted[i] = x > 30 ? x : x * std::tanh(std::log1p(std::exp(x)));
    }
    for (int tile = 0; tile < kProductTiles; ++tile) {
      const Epilogue epilogue{Floats(biases), Halves(residual), Activation::kMish, Halves(residual),
                              kOutputs};
      const Int8Copy copy{Bytes(residual), Floats(factors), Floats(offsets)};
      const ProductOperands operands{int8 ? Bytes(input) : Halves(input),
                                     int8 ? Bytes(weights) : Halves(weights), kRows, kDepth,
                                     kOutputs};
      ASSERT_OK(
          Multiply(tile, arithmetic, {operands, epilogue, copy, Floats(scales), Floats(shifts)}));
      EXPECT_LT(LargestError(Read(epilogue.output, kRows * kOutputs), wanted), 1e-3) << tile;
      std::vector<int8_t> bytes(wanted.size());
      ASSERT_OK(CopyToHost(copy.data, std::as_writable_bytes(std::span(bytes))));
      double furthest = 0;
      for (size_t i = 0; i < wanted.size(); ++i) {
        const double exact = wanted[i] * factors[i % kOutputs] + offsets[i % kOutputs];
        furthest = std::max(furthest, std::abs(bytes[i] - std::clamp(exact, -127.0, 127.0)));
      }
      EXPECT_LT(furthest, 0.501) << tile;
    }
  }
}

TEST_F(SingleKernel, TheStandInRefusesRowsThatCutlassCannotLoad) {
  const std::vector<float> values = Random(24 * 8);
  const Epilogue epilogue{nullptr, nullptr, Activation::kNone, Halves(values), 8};
  const ProductArguments product{
      {Halves(values), Halves(values), 8, 24, 8}, epilogue, {}, Floats(values), Floats(values)};
  ASSERT_OK(Multiply(0, Arithmetic::kFp16Sums, product));
  EXPECT_FAILS(Multiply(0, Arithmetic::kInt8, product), "misaligned");
}

}  // namespace
}  // namespace salvo::cuda
