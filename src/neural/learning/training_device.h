#pragma once

#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "neural/learning_formulas.h"
#include "system/cluster.h"

namespace salvo {

// What a backend must be able to do for training. Pointers are to its own memory, and to floats.
namespace instruction {

using Formula = std::variant<formula::Clear, formula::Mix, formula::Rearrange, formula::Affine,
                             formula::Activate, formula::NormFactors, formula::NormFactorsBack,
                             formula::Standardise, formula::StandardiseBack, formula::Softmax,
                             formula::SoftmaxBack, formula::Promote, formula::PromoteBack,
                             formula::Expand, formula::Losses, formula::SumSquares,
                             formula::GatherMomentum, formula::ToUnitLength, formula::Update>;

struct ForRows {
  int rows;
  int width;
  Formula formula;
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
};

// For each of `count` pairs: out[rows][columns] = scale * left[rows][depth] *
// right[depth][columns].
struct Multiply {
  struct Matrix {
    Matrix Transposed() const { return {data, line, next, !transposed}; }

    float* data;
    int line;  // From one stored row to the next.
    size_t next = 0;
    bool transposed = false;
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

// A 3x3 layer. Tensors are [board][square][channel], and filters [out][tap][in].
struct Layer {
  int boards;
  int inputs;
  int outputs;
  const float* x;
  const float* filters;
};

struct Convolve {
  Layer layer;
  float* y;
};

struct ConvolveBack {
  Layer layer;
  const float* y_gradient;
  float* x_gradient;       // Null if it is not wanted.
  float* filter_gradient;  // Is added to.
};

}  // namespace instruction

using Instruction =
    std::variant<instruction::ForRows, instruction::SumColumns, instruction::Multiply,
                 instruction::Convolve, instruction::ConvolveBack>;

// Of the operands of products and convolutions, and the results of convolutions. All else is fp32.
enum class TrainingPrecision { kFp32, kFp16, kBf16 };
inline constexpr std::array kTrainingPrecisionNames{"fp32", "fp16", "bf16"};

// A feature that the user may force either way, or leave to the backend.
enum class Toggle { kAuto, kOn, kOff };

// Carries out instructions in order, perhaps later. A failure shows in the next Download.
class TrainingDevice {
 public:
  virtual ~TrainingDevice() = default;

  virtual std::string description() const = 0;
  virtual bool uses_host_memory() const = 0;
  // More positions than this at once gain nothing.
  virtual int best_batch() const = 0;

  // Its contents are undefined. A lack of memory is ResourceExhausted.
  virtual absl::StatusOr<std::shared_ptr<float>> Allocate(size_t floats) = 0;
  // Sets aside the working memory for running these, and returns its size in bytes.
  virtual absl::StatusOr<size_t> Prepare(std::span<const Instruction> program) = 0;

  virtual void Upload(std::span<const std::byte> bytes, float* to) = 0;
  virtual void Run(const Instruction& instruction) = 0;
  virtual absl::Status Download(const float* from, std::span<float> to) = 0;

  // Sums over the ranks of a cluster, in bf16 if `narrow`. A sum takes in what earlier instructions
  // wrote, and runs beside later ones until FinishSums.
  virtual absl::Status Join(Cluster& cluster, bool narrow) = 0;
  virtual void StartSum(std::span<float> values) = 0;
  virtual void FinishSums() = 0;
};

// They share one memory, and each can be driven by a thread of its own.
using TrainingDevices = std::vector<std::unique_ptr<TrainingDevice>>;

}  // namespace salvo
