// Runs dense layers, each shape in the way that is fastest for it: on cuBLAS with a
// second pass for the epilogue, or in one of the kernels of product.h.
#pragma once

#include "backends/cuda/runtime/kernel_calls.h"
#include "backends/cuda/runtime/matrix_multiplier.h"
#include "backends/cuda/runtime/timings.h"

namespace salvo::cuda {

// How a dense layer may round.
enum class Arithmetic { kFp32Sums, kFasterSums, kFp16Sums, kInt8 };

class DenseMultiplier {
 public:
  // Without timings it guesses, and keeps to cuBLAS where it may.
  absl::Status Start(const Settings& settings, const DeviceInfo& device, Timings* timings);

  bool has_int8() const { return !tiles_.empty(); }
  // The libraries that the shapes so far have taken.
  std::string description() const;

  // The first call with each shape may time the alternatives, so it must not be captured. A norm,
  // if any, has the product's epilogue and its copy.
  absl::Status Enqueue(Queue queue, const MatrixMultiplier& cublas, Arithmetic arithmetic,
                       const ProductArguments& product,
                       const std::optional<NormArguments>& norm = {});

 private:
  static constexpr int kCublas = -1;

  struct Way {
    std::string name() const;

    int tile;               // Or kCublas.
    Arithmetic arithmetic;  // Never kFasterSums.
  };

  struct Call {
    Queue queue;
    const MatrixMultiplier& cublas;
    const ProductArguments& product;
    const std::optional<NormArguments>& norm;
  };

  std::vector<Way> WaysFor(Arithmetic arithmetic) const;
  Way Guess(std::span<const Way> ways, const ProductOperands& operands) const;
  absl::StatusOr<Way> Fastest(std::span<const Way> ways, const Call& call,
                              const std::string& shape);
  absl::Status Run(Way way, const Call& call) const;
  absl::Status Multiply(Way way, const Call& call, const ProductArguments& product) const;

  DeviceInfo device_;
  Timings* timings_ = nullptr;
  bool may_use_cublas_ = true;
  bool lacks_cutlass_ = false;
  std::vector<int> tiles_;                                     // Those that it may use, rising.
  std::map<std::pair<std::string, Arithmetic>, Way> choices_;  // By shape.
};

}  // namespace salvo::cuda
