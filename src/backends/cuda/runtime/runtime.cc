#include "backends/cuda/runtime/runtime.h"

#include <cuda_fp16.h>

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace salvo::cuda {

absl::Status Check(cudaError_t error, const char* doing) {
  if (error == cudaSuccess) return absl::OkStatus();
  cudaGetLastError();  // Or a library would take it for its own.
  return {error == cudaErrorMemoryAllocation ? absl::StatusCode::kResourceExhausted
                                             : absl::StatusCode::kInternal,
          absl::StrCat("CUDA failed while ", doing, ": ", cudaGetErrorString(error))};
}

absl::StatusOr<DeviceMemory> Allocate(size_t bytes) {
  void* memory = nullptr;
  RETURN_IF_ERROR(Check(cudaMalloc(&memory, bytes), "allocating device memory"));
  return DeviceMemory(memory);
}

absl::StatusOr<PinnedMemory> AllocatePinned(size_t bytes) {
  void* host = nullptr;
  RETURN_IF_ERROR(Check(cudaHostAlloc(&host, bytes, cudaHostAllocMapped), "pinning host memory"));
  PinnedMemory memory;
  memory.host.reset(host);
  RETURN_IF_ERROR(
      Check(cudaHostGetDevicePointer(&memory.on_device, host, 0), "mapping host memory"));
  return memory;
}

absl::StatusOr<DeviceMemory> Upload(std::span<const std::byte> bytes) {
  ASSIGN_OR_RETURN(DeviceMemory memory, Allocate(bytes.size()));
  RETURN_IF_ERROR(Check(
      cudaMemcpy(memory.get(), bytes.data(), bytes.size(), cudaMemcpyHostToDevice), "uploading"));
  // A copy from ordinary memory returns once it is staged, and our streams would not wait for it.
  RETURN_IF_ERROR(Check(cudaStreamSynchronize(nullptr), "uploading"));
  return memory;
}

absl::StatusOr<DeviceMemory> UploadAs(bool half, std::span<const float> values) {
  if (!half) return Upload(std::as_bytes(values));
  std::vector<__half> halves(values.size());
  std::ranges::transform(values, halves.begin(), [](float value) { return __float2half(value); });
  return Upload(std::as_bytes(std::span(halves)));
}

absl::StatusOr<Stream> NewStream() {
  cudaStream_t stream = nullptr;
  RETURN_IF_ERROR(
      Check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream"));
  return Stream(stream);
}

absl::StatusOr<Event> NewEvent(bool timed) {
  cudaEvent_t event = nullptr;
  RETURN_IF_ERROR(
      Check(cudaEventCreateWithFlags(&event, timed ? cudaEventDefault : cudaEventDisableTiming),
            "creating an event"));
  return Event(event);
}

absl::StatusOr<double> SecondsBetween(const Event& start, const Event& end) {
  float milliseconds = 0;
  RETURN_IF_ERROR(Check(cudaEventSynchronize(end.get()), "computing"));
  RETURN_IF_ERROR(Check(cudaEventElapsedTime(&milliseconds, start.get(), end.get()), "timing"));
  return milliseconds / 1000.0;
}

absl::StatusOr<GraphExec> Capture(cudaStream_t stream, const Enqueue& enqueue) {
  RETURN_IF_ERROR(
      Check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "capturing a graph"));
  absl::Status status = enqueue();
  cudaGraph_t graph = nullptr;
  status.Update(Check(cudaStreamEndCapture(stream, &graph), "capturing a graph"));
  const Owned<cudaGraph_t, cudaGraphDestroy> owner(graph);
  RETURN_IF_ERROR(status);
  cudaGraphExec_t replay = nullptr;
  RETURN_IF_ERROR(Check(cudaGraphInstantiateWithFlags(&replay, graph, 0), "preparing a graph"));
  return GraphExec(replay);
}

absl::StatusOr<double> Seconds(cudaStream_t stream, const Enqueue& enqueue) {
  constexpr int kRepeats = 3;
  ASSIGN_OR_RETURN(const Event start, NewEvent(/*timed=*/true));
  ASSIGN_OR_RETURN(const Event end, NewEvent(/*timed=*/true));
  RETURN_IF_ERROR(enqueue());
  RETURN_IF_ERROR(Check(cudaEventRecord(start.get(), stream), "timing"));
  for (int i = 0; i < kRepeats; ++i) RETURN_IF_ERROR(enqueue());
  RETURN_IF_ERROR(Check(cudaEventRecord(end.get(), stream), "timing"));
  ASSIGN_OR_RETURN(const double seconds, SecondsBetween(start, end));
  return seconds / kRepeats;
}

}  // namespace salvo::cuda
