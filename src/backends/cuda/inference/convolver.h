// How 3x3 layers are computed, which is all that tells the GPU backends apart.
#pragma once

#include "backends/cuda/cuda_backend.h"
#include "backends/cuda/runtime/kernel_calls.h"
#include "backends/cuda/runtime/timings.h"

namespace salvo::cuda {

// A 3x3 layer on some boards. Its channel counts are padded.
struct Convolution {
  int filters;  // From AddFilters.
  int boards;
  const void* input;
  int inputs;
  Epilogue epilogue;
  float* means;  // Optional: receives each output channel's mean over a board.
};

class Convolver {
 public:
  virtual ~Convolver() = default;

  virtual std::string description() const = 0;
  virtual bool half() const = 0;
  virtual int channel_multiple() const = 0;

  // Uploads weights given as [output][tap][input], and numbers them.
  virtual absl::StatusOr<int> AddFilters(std::span<const float> weights,
                                         std::span<const float> biases, int inputs) = 0;
  // Comes after all the filters. No batch will have more boards.
  virtual absl::Status AddStream(CUstream stream, int boards) = 0;
  // The first call with each shape may time the alternatives, so it must not be captured.
  virtual absl::Status Enqueue(CUstream stream, const Convolution& convolution) = 0;
};

using MadeConvolver = absl::StatusOr<std::unique_ptr<Convolver>>;

// Without timings they guess.
MadeConvolver MakeCudnnConvolver(const Settings& settings, const DeviceInfo& device,
                                 Timings* timings);
MadeConvolver MakeMmaConvolver(const Settings& settings, const DeviceInfo& device,
                               Timings* timings);

// Whether fp16 library calls may use tensor cores.
inline bool UsesTensorCores(const Settings& settings, const DeviceInfo& device) {
  return device.has_tensor_cores && settings.tensor_cores != Toggle::kOff;
}

}  // namespace salvo::cuda
