// The CUDA code's entry points. This header builds without the Toolkit, and absent.cc then stands
// behind it.
#pragma once

#include "backends/backend_kind.h"
#include "backends/cuda/kernels/tiles.h"

namespace salvo::cuda {

enum class Kind { kCudnn, kCudnnFp16, kTensorCore };
inline constexpr std::array kKindNames{"cudnn", "cudnn-fp16", "tensor-core"};

// The options that docs/gpu.md describes.
struct Settings {
  Kind kind = Kind::kTensorCore;
  int gpu = 0;
  int max_batch = 512;  // Larger batches are split. Halved while the device lacks the memory.
  int streams = 2;
  bool tune = true;
  bool retune = false;
  bool graph_capture = true;
  bool tf32 = false;                    // For kCudnn.
  Toggle tensor_cores = Toggle::kAuto;  // For kCudnnFp16.
  Toggle fp16_sums = Toggle::kAuto;     // This and the rest are for kTensorCore.
  Toggle winograd = Toggle::kAuto;
  int tile = -1;  // Any.
  Toggle cutlass = Toggle::kAuto;
  int product_tile = -1;
  Toggle int8 = Toggle::kAuto;
  bool int8_everywhere = false;  // Whatever accuracy it loses.
};

// The compute capabilities that bring what Salvo looks for.
inline constexpr int kVolta = 70;   // Tensor cores.
inline constexpr int kTuring = 75;  // The instructions for them that our kernels use.
inline constexpr int kAmpere = 80;  // bf16 and TF32.
inline constexpr int kHopper = 90;  // Products that need a large workspace.

struct DeviceInfo {
  std::string name;
  int capability = 0;         // 86 for 8.6.
  int kernel_capability = 0;  // See KernelCapability. Only OpenDevice fills it in.
  int driver_version = 0;     // The latest CUDA that it supports: 13000 for 13.0.
  int multiprocessors = 0;
  size_t shared_bytes = 0;  // The most that a block can ask for.
  bool has_fast_fp16 = false;
  bool has_tensor_cores = false;
};

absl::StatusOr<DeviceInfo> DescribeDevice(int gpu);
// Also selects it for this thread, and loads the kernels.
absl::StatusOr<DeviceInfo> OpenDevice(int gpu);
// Fails unless the kernels have their tensor-core instructions on this card, which must be open.
absl::Status RequireMma(const DeviceInfo& device);

// Runs each special instruction that the kernels rely on, and names the first that misbehaves.
absl::Status CheckPrimitives(int gpu);

MadeBackend MakeBackend(const Network& network, const Settings& settings);
absl::StatusOr<std::unique_ptr<TrainingDevice>> MakeTrainingDevice(
    int gpu, const TrainingSettings& settings);

}  // namespace salvo::cuda
