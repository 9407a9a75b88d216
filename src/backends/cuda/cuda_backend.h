#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "backends/cuda/tiles.h"
#include "neural/backend.h"
#include "neural/learning/training_device.h"

// All that the rest of Salvo sees of CUDA. It builds without the Toolkit.
namespace salvo::cuda {

enum class Kind { kCudnn, kCudnnFp16, kTensorCore };
inline constexpr std::array kKindNames{"cudnn", "cudnn-fp16", "tensor-core"};

struct Settings {
  Kind kind = Kind::kTensorCore;
  int gpu = 0;
  int max_batch = 512;  // Larger batches are split. Halved while the device lacks the memory.
  int streams = 2;
  bool tune = true;
  bool graph_capture = true;
  bool tf32 = false;                    // For kCudnn.
  Toggle tensor_cores = Toggle::kAuto;  // For kCudnnFp16.
  Toggle fp16_sums = Toggle::kAuto;     // This and the rest are for kTensorCore.
  Toggle winograd = Toggle::kAuto;
  int tile = -1;  // Any.
};

struct TrainingSettings {
  int gpu = 0;
  TrainingPrecision precision = TrainingPrecision::kFp32;
  Toggle tensor_cores = Toggle::kAuto;  // For fp32 they mean TF32, which kAuto does not take.
};

struct DeviceInfo {
  std::string name;
  int capability = 0;  // 86 for 8.6.
  int multiprocessors = 0;
  size_t shared_bytes = 0;  // The most that a block can ask for.
  bool has_fast_fp16 = false;
  bool has_tensor_cores = false;
};

absl::StatusOr<DeviceInfo> DescribeDevice(int gpu);

// Runs each special instruction that the kernels rely on, and names the first that misbehaves.
absl::Status CheckPrimitives(int gpu);

// Unimplemented and FailedPrecondition mean that this machine or card cannot offer the settings.
absl::StatusOr<std::unique_ptr<Backend>> MakeBackend(Network network, const Settings& settings);
absl::StatusOr<std::unique_ptr<TrainingDevice>> MakeTrainingDevice(
    const TrainingSettings& settings);

}  // namespace salvo::cuda
