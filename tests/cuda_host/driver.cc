#include "cuda_host/driver.h"

#include <cuda_fp16.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <deque>
#include <map>
#include <memory>

#include "backends/cuda/runtime/launch.h"
#include "cuda_host/block.h"
#include "cuda_host/machine.h"

namespace cuda_host {
namespace {

using Work = std::function<void()>;
using Clock = std::chrono::steady_clock;

constexpr int kHost = -1;
constexpr int kNoContext = -2;

struct Allocation {
  size_t bytes;
  int device;  // kHost for pinned memory.
};

thread_local int current_device = kNoContext;
thread_local int captures_on_this_thread = 0;
std::map<const char*, Allocation> allocations;
std::chrono::duration<double> modelled_time;

Clock::time_point Now() {
  if (!machine().seconds_for) return Clock::now();
  return Clock::time_point(std::chrono::duration_cast<Clock::duration>(modelled_time));
}

std::map<std::string, Kernel>& Kernels() {
  static std::map<std::string, Kernel> kernels;
  return kernels;
}

}  // namespace

struct StreamState {
  void RunUntil(size_t count) {
    const int callers_device = std::exchange(current_device, device);
    for (; finished < count; ++finished, pending.pop_front()) {
      if (machine().device_fault.empty() && !machine().skips_work) pending.front()();
    }
    current_device = callers_device;
  }
  void Drain() { RunUntil(finished + pending.size()); }

  int device = current_device;
  std::deque<Work> pending;
  size_t finished = 0;
  std::unique_ptr<std::vector<Work>> captured;
  // While it is a branch of another stream's capture.
  StreamState* trunk = nullptr;
};

}  // namespace cuda_host

struct CUctx_st {};
struct CUmod_st {
  int device = cuda_host::CurrentDevice();
  std::map<std::string, std::unique_ptr<CUfunc_st>> functions;
};
struct CUfunc_st {
  const cuda_host::Kernel& kernel;
  int device;
  size_t shared_limit = 48 << 10;
};
struct CUstream_st {};
struct CUgraph_st {
  std::shared_ptr<const std::vector<std::function<void()>>> work;
};
struct CUgraphExec_st : CUgraph_st {};
struct CUevent_st {
  unsigned flags;
  int device = cuda_host::CurrentDevice();
  std::shared_ptr<cuda_host::StreamState> stream = nullptr;
  size_t position = 0;
  bool is_captured = false;
  std::shared_ptr<std::chrono::steady_clock::time_point> time = nullptr;
};

namespace cuda_host {
namespace {

std::array<CUctx_st, 16> contexts;
std::deque<CUmod_st> modules;
std::map<CUstream, std::shared_ptr<StreamState>> streams;

// The default stream is a stream like any other here, since the others do not wait for it.
std::shared_ptr<StreamState> StateOf(CUstream stream) {
  std::shared_ptr<StreamState>& state = streams[stream];
  if (!state) state = std::make_shared<StreamState>();
  if (!stream) state->device = current_device;
  return state;
}

char* PointerAt(CUdeviceptr address) {
  return reinterpret_cast<char*>(address);  // NOLINT(performance-no-int-to-ptr)
}

bool IsWithin(const void* start, size_t bytes, int device) {
  auto found = allocations.upper_bound(static_cast<const char*>(start));
  if (found == allocations.begin()) return false;
  --found;
  return found->second.device == device &&
         static_cast<const char*>(start) + bytes <= found->first + found->second.bytes;
}

CUresult Invalid(const std::string& reason) { return Refuse(CUDA_ERROR_INVALID_VALUE, reason); }

// Unlike the CUDA runtime, the driver gives a thread no context by itself.
CUresult DeviceStatus() {
  if (current_device == kNoContext)
    return Refuse(CUDA_ERROR_INVALID_CONTEXT, "the thread has no context");
  return machine().device_fault.empty() ? CUDA_SUCCESS
                                        : Refuse(CUDA_ERROR_LAUNCH_FAILED, machine().device_fault);
}

// For calls that allocate, load or wait.
CUresult OutsideCapture() {
  return captures_on_this_thread > 0 ? Invalid("not permitted during a capture") : DeviceStatus();
}

CUresult NewMemory(void** memory, size_t bytes, int device) {
  const auto lock = Lock();
  if (const CUresult error = OutsideCapture()) return error;
  if (bytes == 0) return Invalid("an empty allocation");
  size_t used = bytes;
  for (const auto& [start, other] : allocations) used += other.device == device ? other.bytes : 0;
  if (device != kHost && used > machine().devices[device].memory_bytes)
    return Refuse(CUDA_ERROR_OUT_OF_MEMORY, "out of memory");
  // Each is its own heap block, so that AddressSanitizer sees a kernel overrun it.
  // Filling all of cuBLAS's workspace, for every stream of every test, would take too long.
  constexpr size_t kMostFilled = 4 << 20;
  *memory =
      std::memset(operator new (bytes, std::align_val_t{256}), 0xff, std::min(bytes, kMostFilled));
  allocations[static_cast<char*>(*memory)] = {bytes, device};
  return CUDA_SUCCESS;
}

CUresult FreeMemory(void* memory) {
  const auto lock = Lock();
  if (current_device == kNoContext) Fault("memory was freed without a context");
  for (const auto& [stream, state] : streams) state->Drain();
  allocations.erase(static_cast<char*>(memory));
  operator delete (memory, std::align_val_t{256});
  return CUDA_SUCCESS;
}

template <typename Object>
CUresult Destroy(Object* object) {
  const auto lock = Lock();
  delete object;
  return CUDA_SUCCESS;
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
bool IsCapturing(CUstream stream) { return StateOf(stream)->captured != nullptr; }

CUresult Defer(CUstream stream, Work work) {
  const auto lock = Lock();
  StreamState& state = *StateOf(stream);
  if (const CUresult error = DeviceStatus()) return error;
  if (state.device != current_device) return Invalid("the stream belongs to another device");
  if (state.captured) {
    state.captured->push_back(std::move(work));
  } else {
    state.pending.push_back(std::move(work));
  }
  return CUDA_SUCCESS;
}

CUresult Defer(CUstream stream, const std::string& name, Work work) {
  return Defer(stream, [name, work = std::move(work)] {
    if (machine().seconds_for)
      modelled_time += std::chrono::duration<double>(machine().seconds_for(name));
    work();
  });
}

CUresult Synchronise(CUstream stream) {
  const auto lock = Lock();
  if (const CUresult error = OutsideCapture()) return error;
  StateOf(stream)->Drain();
  return DeviceStatus();
}

bool AddKernel(Kernel kernel) { return Kernels().emplace(kernel.name, kernel).second; }

const std::array<float, 1 << 16> kValueOfHalf = [] {
  std::array<float, 1 << 16> values{};
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = __half2float(__half_raw{static_cast<uint16_t>(i)});
  return values;
}();

uint16_t ToHalf(float value) { return static_cast<__half_raw>(__float2half(value)).x; }

namespace {

using salvo::cuda::Driver;

void EmulateDevices(Driver& driver) {
  driver.cuGetErrorString = [](CUresult /*error*/, const char** text) {
    *text = LastReason().c_str();
    return CUDA_SUCCESS;
  };
  driver.cuInit = [](unsigned /*flags*/) {
    return machine().devices.empty() ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
  };
  driver.cuDriverGetVersion = [](int* version) {
    *version = machine().driver_version;
    return CUDA_SUCCESS;
  };
  driver.cuDeviceGetCount = [](int* count) {
    *count = static_cast<int>(machine().devices.size());
    return CUDA_SUCCESS;
  };
  driver.cuDeviceGet = [](CUdevice* device, int index) {
    *device = index;
    return index >= 0 && index < std::ssize(machine().devices) ? CUDA_SUCCESS
                                                               : Invalid("no such device");
  };
  driver.cuDeviceGetName = [](char* name, int room, CUdevice device) {
    name[machine().devices.at(device).name.copy(name, room - 1)] = 0;
    return CUDA_SUCCESS;
  };
  driver.cuDeviceGetAttribute = [](int* value, CUdevice_attribute which, CUdevice index) {
    const Device& device = machine().devices.at(index);
    const std::map<CUdevice_attribute, int> values{
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device.capability / 10},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device.capability % 10},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device.multiprocessors},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, device.shared_bytes}};
    *value = values.at(which);
    return CUDA_SUCCESS;
  };
  driver.cuDevicePrimaryCtxRetain = [](CUcontext* context, CUdevice device) {
    *context = &contexts.at(device);
    return CUDA_SUCCESS;
  };
  driver.cuCtxGetCurrent = [](CUcontext* context) {
    *context = current_device == kNoContext ? nullptr : &contexts.at(current_device);
    return CUDA_SUCCESS;
  };
  driver.cuCtxSetCurrent = [](CUcontext context) {
    current_device = context ? static_cast<int>(context - contexts.data()) : kNoContext;
    return CUDA_SUCCESS;
  };
}

CUresult LaunchKernel(CUfunction function, unsigned columns, unsigned rows, unsigned layers,
                      unsigned threads, unsigned height, unsigned depth, unsigned shared_bytes,
                      CUstream stream, void** parameters, void** extra) {
  const auto lock = Lock();
  const Kernel& kernel = function->kernel;
  if (function->device != current_device) return Invalid("the kernel belongs to another device");
  if (threads < 1 || static_cast<int>(threads) > std::min(1024, kernel.most_threads) ||
      threads % 32 != 0 || height * depth != 1) {
    return Invalid("bad block size");
  }
  if (columns < 1 || rows < 1 || rows > 65535 || layers != 1) return Invalid("bad grid size");
  if (shared_bytes >
      std::min(function->shared_limit, machine().devices[current_device].shared_bytes))
    return Invalid("too much shared memory");
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  if (parameters || extra[0] != CU_LAUNCH_PARAM_BUFFER_POINTER ||
      extra[2] != CU_LAUNCH_PARAM_BUFFER_SIZE || extra[4] != CU_LAUNCH_PARAM_END ||
      *static_cast<size_t*>(extra[3]) != kernel.argument_bytes) {
    return Invalid("the arguments are not those of " + kernel.name);
  }
  if (machine().on_launch) machine().on_launch(kernel.name, stream, extra[1]);
  const auto* const first = static_cast<const char*>(extra[1]);
  return Defer(
      stream, kernel.name,
      [=, &kernel, arguments = std::vector(first, first + kernel.argument_bytes)] {
        RunGrid({columns, rows}, threads, shared_bytes, [&] { kernel.run(arguments.data()); });
      });
}

void EmulateKernels(Driver& driver) {
  driver.cuModuleLoadData = [](CUmodule* module, const void* /*image*/) {
    const auto lock = Lock();
    if (const CUresult error = OutsideCapture()) return error;
    *module = &modules.emplace_back();
    return CUDA_SUCCESS;
  };
  driver.cuModuleGetFunction = [](CUfunction* function, CUmodule module, const char* name) {
    const auto lock = Lock();
    if (const CUresult error = OutsideCapture()) return error;
    const bool left_out = !machine().has_cutlass && std::string_view(name).starts_with("Product");
    if (left_out || !Kernels().contains(name)) return CUDA_ERROR_NOT_FOUND;
    auto& found = module->functions[name];
    if (!found) found = std::make_unique<CUfunc_st>(CUfunc_st{Kernels().at(name), module->device});
    *function = found.get();
    return CUDA_SUCCESS;
  };
  driver.cuFuncGetAttribute = [](int* value, CUfunction_attribute which, CUfunction function) {
    *value = machine().devices.at(function->device).code_capability();
    return which == CU_FUNC_ATTRIBUTE_PTX_VERSION ? CUDA_SUCCESS : Invalid("not emulated");
  };
  driver.cuFuncSetAttribute = [](CUfunction function, CUfunction_attribute which, int value) {
    const auto lock = Lock();
    if (which != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ||
        static_cast<size_t>(value) > machine().devices[function->device].shared_bytes) {
      return Invalid("more shared memory than the device has");
    }
    function->shared_limit = value;
    return CUDA_SUCCESS;
  };
  driver.cuLaunchKernel = LaunchKernel;
}

CUresult CopyRows(char* to, size_t to_pitch, const char* from, size_t from_pitch, size_t width,
                  size_t height, bool up, CUstream stream) {
  const auto lock = Lock();
  if (width > std::min(to_pitch, from_pitch)) return Invalid("a row is wider than its pitch");
  // With ordinary host memory the call would not be asynchronous.
  if (!IsWithin(to, (height - 1) * to_pitch + width, up ? current_device : kHost) ||
      !IsWithin(from, (height - 1) * from_pitch + width, up ? kHost : current_device)) {
    return Invalid("a copy is not between pinned and device memory");
  }
  (up ? machine().bytes_up : machine().bytes_down) += static_cast<int64_t>(width * height);
  return Defer(stream, [=] {
    for (size_t row = 0; row < height; ++row)
      std::memcpy(to + row * to_pitch, from + row * from_pitch, width);
  });
}

void EmulateMemory(Driver& driver) {
  driver.cuMemAlloc = [](CUdeviceptr* address, size_t bytes) {
    void* memory = nullptr;
    const CUresult result = NewMemory(&memory, bytes, current_device);
    *address = salvo::cuda::AddressOf(memory);
    return result;
  };
  driver.cuMemHostAlloc = [](void** memory, size_t bytes, unsigned /*flags*/) {
    return NewMemory(memory, bytes, kHost);
  };
  driver.cuMemFree = [](CUdeviceptr address) { return FreeMemory(PointerAt(address)); };
  driver.cuMemFreeHost = FreeMemory;
  driver.cuMemHostGetDevicePointer = [](CUdeviceptr* address, void* host, unsigned flags) {
    const auto lock = Lock();
    *address = salvo::cuda::AddressOf(host);
    return flags == 0 && IsWithin(host, 1, kHost) ? CUDA_SUCCESS
                                                  : Invalid("the memory is not pinned");
  };
  driver.cuMemcpyHtoD = [](CUdeviceptr to, const void* from, size_t bytes) {
    const auto lock = Lock();
    if (const CUresult error = OutsideCapture()) return error;
    if (!IsOnDevice(PointerAt(to), bytes)) return Invalid("a copy is out of range");
    return Defer(nullptr, [to, staged = std::string(static_cast<const char*>(from), bytes)] {
      staged.copy(PointerAt(to), staged.size());
    });
  };
  driver.cuMemcpyDtoH = [](void* to, CUdeviceptr from, size_t bytes) {
    const auto lock = Lock();
    if (const CUresult error = Synchronise(nullptr)) return error;
    if (!IsOnDevice(PointerAt(from), bytes)) return Invalid("a copy is out of range");
    std::memcpy(to, PointerAt(from), bytes);
    return CUDA_SUCCESS;
  };
  driver.cuMemcpyHtoDAsync = [](CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
    return CopyRows(PointerAt(to), bytes, static_cast<const char*>(from), bytes, bytes, 1,
                    /*up=*/true, stream);
  };
  driver.cuMemcpy2DAsync = [](const CUDA_MEMCPY2D* copy, CUstream stream) {
    if (copy->srcMemoryType != CU_MEMORYTYPE_DEVICE || copy->dstMemoryType != CU_MEMORYTYPE_HOST ||
        copy->srcXInBytes + copy->srcY + copy->dstXInBytes + copy->dstY != 0) {
      return Invalid("only plain downloads of rows are emulated");
    }
    return CopyRows(static_cast<char*>(copy->dstHost), copy->dstPitch, PointerAt(copy->srcDevice),
                    copy->srcPitch, copy->WidthInBytes, copy->Height, /*up=*/false, stream);
  };
}

// Waiting for a captured event forks the capture or joins it again. A branch's work is put off
// until the join, so that it upsets whatever wrongly shares its memory.
CUresult WaitInCapture(StreamState& waiting, const CUevent_st& event) {
  StreamState& awaited = *event.stream;
  if (!awaited.captured || event.position != awaited.captured->size())
    return Invalid("only a wait for the latest event of a capture is emulated");
  if (awaited.trunk == &waiting) {
    std::ranges::move(*awaited.captured, std::back_inserter(*waiting.captured));
    awaited.captured = nullptr;
    awaited.trunk = nullptr;
    return CUDA_SUCCESS;
  }
  if (waiting.captured) return Invalid("a wait joins two captures");
  waiting.captured = std::make_unique<std::vector<Work>>();
  waiting.trunk = &awaited;
  return CUDA_SUCCESS;
}

void EmulateStreams(Driver& driver) {
  driver.cuStreamCreateWithPriority = [](CUstream* stream, unsigned flags, int /*priority*/) {
    const auto lock = Lock();
    if (const CUresult error = DeviceStatus()) return error;
    if (flags != CU_STREAM_NON_BLOCKING) return Invalid("only non-blocking streams are emulated");
    StateOf(*stream = new CUstream_st);
    return CUDA_SUCCESS;
  };
  driver.cuStreamQuery = [](CUstream stream) {
    const auto lock = Lock();
    if (const CUresult error = OutsideCapture()) return error;
    return StateOf(stream)->pending.empty() ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
  };
  driver.cuStreamSynchronize = Synchronise;
  driver.cuStreamDestroy = [](CUstream stream) {
    const auto lock = Lock();
    StateOf(stream)->Drain();
    streams.erase(stream);
    return Destroy(stream);
  };
  driver.cuStreamWaitEvent = [](CUstream stream, CUevent event, unsigned /*flags*/) {
    const auto lock = Lock();
    if (!event->stream) return Invalid("the event was never recorded");
    if (event->is_captured) return WaitInCapture(*StateOf(stream), *event);
    if (IsCapturing(stream)) return Invalid("a capture waits for work outside it");
    return Defer(stream, [awaited = event->stream, position = event->position] {
      awaited->RunUntil(position);
    });
  };
}

void EmulateEvents(Driver& driver) {
  driver.cuEventCreate = [](CUevent* event, unsigned flags) {
    const auto lock = Lock();
    if (const CUresult error = OutsideCapture()) return error;
    *event = new CUevent_st{flags};
    return CUDA_SUCCESS;
  };
  driver.cuEventRecord = [](CUevent event, CUstream stream) {
    const auto lock = Lock();
    if (event->device != StateOf(stream)->device)
      return Invalid("the event belongs to another device");
    event->stream = StateOf(stream);
    event->is_captured = IsCapturing(stream);
    if (event->is_captured) {
      event->position = event->stream->captured->size();
      return CUDA_SUCCESS;
    }
    event->time = std::make_shared<Clock::time_point>();
    const CUresult error = Defer(stream, [time = event->time] { *time = Now(); });
    event->position = event->stream->finished + event->stream->pending.size();
    return error;
  };
  driver.cuEventSynchronize = [](CUevent event) {
    const auto lock = Lock();
    if (const CUresult error = OutsideCapture()) return error;
    if (event->is_captured) return Invalid("the event is part of a graph");
    if ((event->flags & CU_EVENT_BLOCKING_SYNC) == 0) return Invalid("the wait would hold a core");
    if (event->stream) event->stream->RunUntil(event->position);
    return DeviceStatus();
  };
  driver.cuEventElapsedTime = [](float* milliseconds, CUevent start, CUevent end) {
    const auto lock = Lock();
    for (const CUevent_st* event : {start, end}) {
      if ((event->flags & CU_EVENT_DISABLE_TIMING) != 0 || !event->stream || event->is_captured ||
          event->stream->finished < event->position) {
        return Invalid("the event has no time");
      }
    }
    *milliseconds = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
    return DeviceStatus();
  };
  driver.cuEventDestroy = Destroy;
}

void EmulateGraphs(Driver& driver) {
  driver.cuStreamBeginCapture = [](CUstream stream, CUstreamCaptureMode mode) {
    const auto lock = Lock();
    if (!stream || IsCapturing(stream)) return Invalid("this stream cannot be captured");
    if (mode != CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)
      return Invalid("other threads' calls would break the capture");
    StateOf(stream)->captured = std::make_unique<std::vector<Work>>();
    ++captures_on_this_thread;
    return CUDA_SUCCESS;
  };
  driver.cuStreamEndCapture = [](CUstream stream, CUgraph* graph) {
    const auto lock = Lock();
    if (!IsCapturing(stream) || captures_on_this_thread == 0)
      return Invalid("this thread began no capture");
    --captures_on_this_thread;
    *graph = new CUgraph_st{std::move(StateOf(stream)->captured)};
    CUresult result = CUDA_SUCCESS;
    for (const auto& [handle, branch] : streams) {
      if (branch->trunk != StateOf(stream).get()) continue;
      branch->captured = nullptr;
      branch->trunk = nullptr;
      result = Invalid("a branch of the capture was not joined");
    }
    return result;
  };
  driver.cuGraphInstantiateWithFlags = [](CUgraphExec* replay, CUgraph graph,
                                          unsigned long long /*flags*/) {
    *replay = new CUgraphExec_st{*graph};
    return CUDA_SUCCESS;
  };
  driver.cuGraphUpload = [](CUgraphExec /*replay*/, CUstream stream) {
    return Defer(stream, [] {});
  };
  driver.cuGraphLaunch = [](CUgraphExec replay, CUstream stream) {
    const auto lock = Lock();
    ++machine().graph_launches;
    return Defer(stream, [work = replay->work] {
      for (const Work& step : *work) step();
    });
  };
  driver.cuGraphDestroy = Destroy;
  driver.cuGraphExecDestroy = Destroy;
}

}  // namespace
}  // namespace cuda_host

absl::Status salvo::cuda::LoadDriver() {
  if (cuda_host::machine().has_driver) return absl::OkStatus();
  return absl::FailedPreconditionError("there is no NVIDIA driver");
}

const salvo::cuda::Driver& salvo::cuda::driver() {
  using namespace cuda_host;
  static const Driver emulated = [] {
    Driver driver;
    for (const auto emulate : {EmulateDevices, EmulateKernels, EmulateMemory, EmulateStreams,
                               EmulateEvents, EmulateGraphs}) {
      emulate(driver);
    }
    return driver;
  }();
  return emulated;
}

std::span<const void* const> salvo::cuda::KernelImages() {
  static const void* const images[] = {"every kernel"};
  return images;
}
