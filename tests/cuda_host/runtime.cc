#include "cuda_host/runtime.h"

#include <cuda_fp16.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <deque>
#include <map>
#include <memory>

#include "cuda_host/block.h"
#include "cuda_host/machine.h"

namespace cuda_host {
namespace {

using Work = std::function<void()>;
using Clock = std::chrono::steady_clock;

constexpr int kHost = -1;

struct Allocation {
  size_t bytes;
  int device;  // kHost for pinned memory.
};

thread_local int current_device = 0;
thread_local int captures_on_this_thread = 0;
std::map<const char*, Allocation> allocations;
std::map<std::pair<int, const void*>, size_t> shared_limits;

}  // namespace

struct StreamState {
  void RunUntil(size_t count) {
    const int callers_device = std::exchange(current_device, device);
    for (; finished < count; ++finished, pending.pop_front()) {
      if (machine().device_fault.empty()) pending.front()();
    }
    current_device = callers_device;
  }
  void Drain() { RunUntil(finished + pending.size()); }

  int device = current_device;
  std::deque<Work> pending;
  size_t finished = 0;
  std::unique_ptr<std::vector<Work>> captured;
};

namespace {

std::map<cudaStream_t, std::shared_ptr<StreamState>> streams;

// The default stream is a stream like any other here, since the others do not wait for it.
std::shared_ptr<StreamState> StateOf(cudaStream_t stream) {
  std::shared_ptr<StreamState>& state = streams[stream];
  if (!state) state = std::make_shared<StreamState>();
  if (!stream) state->device = current_device;
  return state;
}

bool IsWithin(const void* start, size_t bytes, int device) {
  auto found = allocations.upper_bound(static_cast<const char*>(start));
  if (found == allocations.begin()) return false;
  --found;
  return found->second.device == device &&
         static_cast<const char*>(start) + bytes <= found->first + found->second.bytes;
}

cudaError_t Invalid(const std::string& reason) { return Refuse(cudaErrorInvalidValue, reason); }

cudaError_t DeviceStatus() {
  return machine().device_fault.empty() ? cudaSuccess
                                        : Refuse(cudaErrorLaunchFailure, machine().device_fault);
}

// For calls that allocate or wait.
cudaError_t OutsideCapture() {
  return captures_on_this_thread > 0 ? Invalid("not permitted during a capture") : DeviceStatus();
}

cudaError_t NewMemory(void** memory, size_t bytes, int device) {
  const auto lock = Lock();
  if (const cudaError_t error = OutsideCapture()) return error;
  if (bytes == 0) return Invalid("an empty allocation");
  size_t used = bytes;
  for (const auto& [start, other] : allocations) used += other.device == device ? other.bytes : 0;
  if (device != kHost && used > machine().devices[device].memory_bytes)
    return Refuse(cudaErrorMemoryAllocation, "out of memory");
  // Each is its own heap block, so that AddressSanitizer sees a kernel overrun it.
  *memory = std::memset(operator new (bytes, std::align_val_t{256}), 0xff, bytes);
  allocations[static_cast<char*>(*memory)] = {bytes, device};
  return cudaSuccess;
}

cudaError_t FreeMemory(void* memory) {
  const auto lock = Lock();
  for (const auto& [stream, state] : streams) state->Drain();
  allocations.erase(static_cast<char*>(memory));
  operator delete (memory, std::align_val_t{256});
  return cudaSuccess;
}

}  // namespace

Machine& machine() {
  static Machine instance;
  return instance;
}

std::unique_lock<std::recursive_mutex> Lock() {
  static std::recursive_mutex mutex;
  return std::unique_lock(mutex);
}

std::string& LastReason() {
  thread_local std::string reason;
  return reason;
}

void Fault(const std::string& reason) {
  if (machine().device_fault.empty()) machine().device_fault = reason;
}

int CurrentDevice() { return current_device; }
bool IsOnDevice(const void* start, size_t bytes) { return IsWithin(start, bytes, current_device); }
bool IsCapturing(cudaStream_t stream) { return StateOf(stream)->captured != nullptr; }

cudaError_t Defer(cudaStream_t stream, Work work) {
  const auto lock = Lock();
  StreamState& state = *StateOf(stream);
  if (state.device != current_device) return Invalid("the stream belongs to another device");
  if (state.captured) {
    state.captured->push_back(std::move(work));
  } else {
    state.pending.push_back(std::move(work));
  }
  return DeviceStatus();
}

cudaError_t LaunchKernel(const void* function, dim3 grid, int threads, size_t shared_bytes,
                         cudaStream_t stream, Work thread) {
  const auto lock = Lock();
  if (threads < 1 || threads > 1024 || threads % 32 != 0) return Invalid("bad block size");
  if (grid.x < 1 || grid.y < 1 || grid.y > 65535 || grid.z != 1) return Invalid("bad grid size");
  const auto limit = shared_limits.find({current_device, function});
  if (shared_bytes > (limit == shared_limits.end() ? 48 << 10 : limit->second))
    return Invalid("too much shared memory");
  return Defer(stream,
               [=, thread = std::move(thread)] { RunGrid(grid, threads, shared_bytes, thread); });
}

const std::array<float, 1 << 16> kValueOfHalf = [] {
  std::array<float, 1 << 16> values{};
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = __half2float(__half_raw{static_cast<uint16_t>(i)});
  return values;
}();

uint16_t ToHalf(float value) { return static_cast<__half_raw>(__float2half(value)).x; }

}  // namespace cuda_host

using namespace cuda_host;

struct CUstream_st {};
struct CUgraph_st {
  std::shared_ptr<const std::vector<Work>> work;
};
struct CUgraphExec_st : CUgraph_st {};
struct CUevent_st {
  bool timed;
  int device = current_device;
  std::shared_ptr<StreamState> stream = nullptr;
  size_t position = 0;
  std::shared_ptr<Clock::time_point> time = nullptr;
};

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
const char* cudaGetErrorString(cudaError_t /*error*/) { return LastReason().c_str(); }
cudaError_t cudaGetLastError() { return cudaSuccess; }

cudaError_t cudaGetDeviceCount(int* count) {
  *count = static_cast<int>(machine().devices.size());
  if (!machine().has_driver) return cudaErrorInsufficientDriver;
  return *count > 0 ? cudaSuccess : cudaErrorNoDevice;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int index) {
  const Device& device = machine().devices.at(index);
  *properties = {};
  device.name.copy(properties->name, sizeof(properties->name) - 1);
  properties->major = device.capability / 10;
  properties->minor = device.capability % 10;
  properties->multiProcessorCount = device.multiprocessors;
  properties->sharedMemPerBlockOptin = device.shared_bytes;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= std::ssize(machine().devices)) return Invalid("no such device");
  current_device = device;
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void* function, cudaFuncAttribute attribute, int value) {
  const auto lock = Lock();
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize ||
      static_cast<size_t>(value) > machine().devices[current_device].shared_bytes) {
    return Invalid("more shared memory than the device has");
  }
  shared_limits[{current_device, function}] = value;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  return NewMemory(memory, bytes, current_device);
}
cudaError_t cudaHostAlloc(void** memory, size_t bytes, unsigned /*flags*/) {
  return NewMemory(memory, bytes, kHost);
}
cudaError_t cudaFree(void* memory) { return FreeMemory(memory); }
cudaError_t cudaFreeHost(void* memory) { return FreeMemory(memory); }

cudaError_t cudaHostGetDevicePointer(void** on_device, void* host, unsigned flags) {
  const auto lock = Lock();
  *on_device = host;
  return flags == 0 && IsWithin(host, 1, kHost) ? cudaSuccess : Invalid("the memory is not pinned");
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  const auto lock = Lock();
  if (const cudaError_t error = OutsideCapture()) return error;
  if (!IsOnDevice(kind == cudaMemcpyHostToDevice ? to : from, bytes))
    return Invalid("a copy is out of range");
  if (kind == cudaMemcpyHostToDevice) {
    return Defer(nullptr, [to, staged = std::string(static_cast<const char*>(from), bytes)] {
      staged.copy(static_cast<char*>(to), staged.size());
    });
  }
  StateOf(nullptr)->Drain();
  std::memcpy(to, from, bytes);
  return DeviceStatus();
}

cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                              size_t width, size_t height, cudaMemcpyKind kind,
                              cudaStream_t stream) {
  const auto lock = Lock();
  const bool up = kind == cudaMemcpyHostToDevice;
  if (width > std::min(to_pitch, from_pitch)) return Invalid("a row is wider than its pitch");
  // With ordinary host memory the call would not be asynchronous.
  if (!IsWithin(to, (height - 1) * to_pitch + width, up ? current_device : kHost) ||
      !IsWithin(from, (height - 1) * from_pitch + width, up ? kHost : current_device)) {
    return Invalid("a copy is not between pinned and device memory");
  }
  (up ? machine().bytes_up : machine().bytes_down) += static_cast<int64_t>(width * height);
  return Defer(stream, [=] {
    for (size_t row = 0; row < height; ++row)
      std::memcpy(static_cast<char*>(to) + row * to_pitch,
                  static_cast<const char*>(from) + row * from_pitch, width);
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return cudaMemcpy2DAsync(to, bytes, from, bytes, bytes, 1, kind, stream);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  const auto lock = Lock();
  if (flags != cudaStreamNonBlocking) return Invalid("only non-blocking streams are emulated");
  StateOf(*stream = new CUstream_st);
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const auto lock = Lock();
  if (const cudaError_t error = OutsideCapture()) return error;
  StateOf(stream)->Drain();
  return DeviceStatus();
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const auto lock = Lock();
  StateOf(stream)->Drain();
  streams.erase(stream);
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  if (const cudaError_t error = OutsideCapture()) return error;
  *event = new CUevent_st{(flags & cudaEventDisableTiming) == 0};
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const auto lock = Lock();
  if (IsCapturing(stream)) return Invalid("an event within a capture");
  if (event->device != StateOf(stream)->device)
    return Invalid("the event belongs to another device");
  event->time = std::make_shared<Clock::time_point>();
  const cudaError_t error = Defer(stream, [time = event->time] { *time = Clock::now(); });
  event->stream = StateOf(stream);
  event->position = event->stream->finished + event->stream->pending.size();
  return error;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  const auto lock = Lock();
  if (captures_on_this_thread == 0 && event->stream) event->stream->RunUntil(event->position);
  return OutsideCapture();
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  const auto lock = Lock();
  if (!event->stream) return Invalid("the event was never recorded");
  return Defer(stream, [awaited = event->stream, position = event->position] {
    awaited->RunUntil(position);
  });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  const auto lock = Lock();
  for (const CUevent_st* event : {start, end}) {
    if (!event->timed || !event->stream || event->stream->finished < event->position)
      return Invalid("the event has no time");
  }
  *milliseconds = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  const auto lock = Lock();
  delete event;
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  const auto lock = Lock();
  if (!stream || IsCapturing(stream)) return Invalid("this stream cannot be captured");
  if (mode != cudaStreamCaptureModeThreadLocal)
    return Invalid("other threads' calls would break the capture");
  StateOf(stream)->captured = std::make_unique<std::vector<Work>>();
  ++captures_on_this_thread;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  const auto lock = Lock();
  if (!IsCapturing(stream) || captures_on_this_thread == 0)
    return Invalid("this thread began no capture");
  --captures_on_this_thread;
  *graph = new CUgraph_st{std::move(StateOf(stream)->captured)};
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* replay, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
  *replay = new CUgraphExec_st{*graph};
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t replay, cudaStream_t stream) {
  const auto lock = Lock();
  ++machine().graph_launches;
  return Defer(stream, [work = replay->work] {
    for (const Work& step : *work) step();
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t replay) {
  delete replay;
  return cudaSuccess;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
