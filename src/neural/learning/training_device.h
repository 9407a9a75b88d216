// What a backend must offer for training: memory, and a way to run instructions on it.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/training/instructions.h"
#include "neural/learning/example_formulas.h"
#include "system/cluster.h"

namespace salvo {

// Of the operands of products and convolutions, and the results of convolutions. A device may keep
// all activations so. Weights and sums are fp32.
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

  virtual graph::NumberFormat activation_format() const { return graph::NumberFormat::kFp32; }

  // Its contents are undefined. A lack of memory is ResourceExhausted.
  virtual absl::StatusOr<std::shared_ptr<float>> Allocate(size_t floats) = 0;
  // Sets aside the working memory for running these, and returns its size in bytes.
  virtual absl::StatusOr<size_t> Prepare(std::span<const graph::Instruction> program) = 0;

  virtual void Upload(std::span<const std::byte> bytes, float* to) = 0;
  virtual void Run(const graph::Instruction& instruction) = 0;
  virtual void Run(const formula::ForExamples& task) = 0;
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
