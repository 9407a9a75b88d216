// Owners for the CUDA runtime's objects, and its errors as statuses. Each object belongs to the
// device that was current when it was made.
#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <memory>
#include <span>

#include "absl/status/statusor.h"

namespace salvo::cuda {

// `doing` completes "CUDA failed while ...". A lack of memory is ResourceExhausted.
absl::Status Check(cudaError_t error, const char* doing);
inline absl::Status Launched(cudaError_t error) { return Check(error, "launching"); }
inline absl::Status SelectGpu(int gpu) { return Check(cudaSetDevice(gpu), "selecting the GPU"); }

template <auto kDestroy>
struct Destroyer {
  void operator()(auto* object) const { kDestroy(object); }
};
template <typename Handle, auto kDestroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<kDestroy>>;

using DeviceMemory = Owned<void*, cudaFree>;
using Stream = Owned<cudaStream_t, cudaStreamDestroy>;
using Event = Owned<cudaEvent_t, cudaEventDestroy>;
using GraphExec = Owned<cudaGraphExec_t, cudaGraphExecDestroy>;

// Host memory that the device can copy asynchronously, or use in place.
struct PinnedMemory {
  Owned<void*, cudaFreeHost> host;
  void* on_device = nullptr;
};

absl::StatusOr<DeviceMemory> Allocate(size_t bytes);
absl::StatusOr<PinnedMemory> AllocatePinned(size_t bytes);
// The data has arrived when this returns.
absl::StatusOr<DeviceMemory> Upload(std::span<const std::byte> bytes);
absl::StatusOr<DeviceMemory> UploadAs(bool half, std::span<const float> values);

absl::StatusOr<Stream> NewStream();
absl::StatusOr<Event> NewEvent(bool timed);
// Waits for `end`.
absl::StatusOr<double> SecondsBetween(const Event& start, const Event& end);

using Enqueue = std::function<absl::Status()>;

// Records what `enqueue` puts on the stream, without running it.
absl::StatusOr<GraphExec> Capture(cudaStream_t stream, const Enqueue& enqueue);
// The device's time for what `enqueue` puts on the stream, once warm.
absl::StatusOr<double> Seconds(cudaStream_t stream, const Enqueue& enqueue);

}  // namespace salvo::cuda
