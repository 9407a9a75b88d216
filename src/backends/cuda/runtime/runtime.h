// Owners for the driver's objects, and its errors as statuses. Each object belongs to the device
// that was selected when it was made.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "backends/cuda/runtime/driver.h"

namespace salvo::cuda {

// `doing` completes "CUDA failed while ...". A lack of memory is ResourceExhausted.
absl::Status Check(CUresult result, const char* doing);

// Makes the card's primary context this thread's. cuBLAS, cuDNN and NCCL then use it too.
absl::Status SelectGpu(int gpu);
// Fails if a kernel has faulted there. The driver then refuses all work until the process ends.
absl::Status CheckHealth(int gpu);

// Null on a thread that has selected no card.
CUcontext CurrentContext();

// Selects a context for as long as it lives.
class ContextScope {
 public:
  explicit ContextScope(CUcontext context) { driver().cuCtxSetCurrent(context); }
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope() { driver().cuCtxSetCurrent(previous_); }

 private:
  CUcontext previous_ = CurrentContext();
};

inline CUdeviceptr AddressOf(const void* on_device) {
  return reinterpret_cast<CUdeviceptr>(on_device);
}

// Any thread may drop an object, whichever card it has selected.
template <auto kDestroy>
struct Destroyer {
  void operator()(auto* object) const {
    const ContextScope scope(context);
    if constexpr (std::is_same_v<decltype(kDestroy), decltype(&Driver::cuMemFree)>) {
      (driver().*kDestroy)(AddressOf(object));
    } else {
      (driver().*kDestroy)(object);
    }
  }

  CUcontext context = nullptr;
};
template <typename Handle, auto kDestroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<kDestroy>>;

using DeviceMemory = Owned<void*, &Driver::cuMemFree>;
using Stream = Owned<CUstream, &Driver::cuStreamDestroy>;
using Event = Owned<CUevent, &Driver::cuEventDestroy>;
using GraphExec = Owned<CUgraphExec, &Driver::cuGraphExecDestroy>;

// Host memory that the device can copy asynchronously, or use in place.
struct PinnedMemory {
  Owned<void*, &Driver::cuMemFreeHost> host;
  void* on_device = nullptr;
};

absl::StatusOr<DeviceMemory> Allocate(size_t bytes);
absl::StatusOr<PinnedMemory> AllocatePinned(size_t bytes);

// The data has arrived when these return. They wait for none of our streams.
absl::Status CopyToDevice(std::span<const std::byte> bytes, void* to);
absl::Status CopyToHost(const void* from, std::span<std::byte> to);
absl::StatusOr<DeviceMemory> Upload(std::span<const std::byte> bytes);
absl::StatusOr<DeviceMemory> UploadAs(bool half, std::span<const float> values);

// The blocks of an urgent stream go ahead of those that wait on others.
absl::StatusOr<Stream> NewStream(bool urgent = false);
absl::StatusOr<Event> NewEvent(bool timed);
absl::Status Record(const Event& event, CUstream stream);
// The thread sleeps meanwhile.
absl::Status WaitFor(const Event& event);
// What is next put on `waiting` follows all that `awaited` has so far. A wait is for the event's
// latest record at the time of the call, so one event can serve again and again.
absl::Status MakeWait(CUstream waiting, CUstream awaited, const Event& event);
// Waits for `end`.
absl::StatusOr<double> SecondsBetween(const Event& start, const Event& end);

using Enqueue = std::function<absl::Status()>;

// Records what `enqueue` puts on the stream, without running it.
absl::StatusOr<GraphExec> Capture(CUstream stream, const Enqueue& enqueue);
absl::Status Replay(const GraphExec& graph, CUstream stream);

}  // namespace salvo::cuda
