#include "backends/cuda/runtime/runtime.h"

#include <cuda_fp16.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace salvo::cuda {
namespace {

// A context takes a fraction of a second and much of a card's memory, so only a card that is used
// gets one. It then lasts as long as the process.
absl::StatusOr<CUcontext> ContextOf(int gpu, bool creates) {
  static std::mutex mutex;
  static std::map<int, CUcontext> contexts;
  const std::lock_guard lock(mutex);
  CUcontext& context = contexts[gpu];
  if (context || !creates) return context;
  CUdevice device = 0;
  RETURN_IF_ERROR(LoadDriver());
  RETURN_IF_ERROR(Check(driver().cuInit(0), "starting"));
  RETURN_IF_ERROR(Check(driver().cuDeviceGet(&device, gpu), "selecting the GPU"));
  CUcontext retained = nullptr;
  RETURN_IF_ERROR(Check(driver().cuDevicePrimaryCtxRetain(&retained, device), "starting the GPU"));
  return context = retained;
}

void* PointerTo(CUdeviceptr address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

absl::Status Check(CUresult result, const char* doing) {
  if (result == CUDA_SUCCESS) return absl::OkStatus();
  const char* cause = nullptr;
  driver().cuGetErrorString(result, &cause);
  return {result == CUDA_ERROR_OUT_OF_MEMORY ? absl::StatusCode::kResourceExhausted
                                             : absl::StatusCode::kInternal,
          absl::StrCat("CUDA failed while ", doing, ": ",
                       cause ? cause : absl::StrCat("error ", result))};
}

absl::Status SelectGpu(int gpu) {
  ASSIGN_OR_RETURN(CUcontext context, ContextOf(gpu, /*creates=*/true));
  return Check(driver().cuCtxSetCurrent(context), "selecting the GPU");
}

absl::Status CheckHealth(int gpu) {
  ASSIGN_OR_RETURN(CUcontext context, ContextOf(gpu, /*creates=*/false));
  if (!context) return absl::OkStatus();
  const ContextScope scope(context);
  const CUresult state = driver().cuStreamQuery(nullptr);
  if (state == CUDA_ERROR_NOT_READY) return absl::OkStatus();
  return Check(state, "computing earlier, and needs Salvo to start anew");
}

CUcontext CurrentContext() {
  CUcontext context = nullptr;
  driver().cuCtxGetCurrent(&context);
  return context;
}

absl::StatusOr<DeviceMemory> Allocate(size_t bytes) {
  CUdeviceptr address = 0;
  RETURN_IF_ERROR(Check(driver().cuMemAlloc(&address, bytes), "allocating device memory"));
  return DeviceMemory(PointerTo(address), {CurrentContext()});
}

absl::StatusOr<PinnedMemory> AllocatePinned(size_t bytes) {
  void* host = nullptr;
  RETURN_IF_ERROR(Check(driver().cuMemHostAlloc(&host, bytes, CU_MEMHOSTALLOC_DEVICEMAP),
                        "pinning host memory"));
  PinnedMemory memory{{host, {CurrentContext()}}};
  CUdeviceptr address = 0;
  RETURN_IF_ERROR(
      Check(driver().cuMemHostGetDevicePointer(&address, host, 0), "mapping host memory"));
  memory.on_device = PointerTo(address);
  return memory;
}

absl::Status CopyToDevice(std::span<const std::byte> bytes, void* to) {
  RETURN_IF_ERROR(
      Check(driver().cuMemcpyHtoD(AddressOf(to), bytes.data(), bytes.size()), "uploading"));
  // A copy from ordinary memory returns once it is staged, and our streams would not wait for it.
  return Check(driver().cuStreamSynchronize(nullptr), "uploading");
}

absl::Status CopyToHost(const void* from, std::span<std::byte> to) {
  return Check(driver().cuMemcpyDtoH(to.data(), AddressOf(from), to.size()), "downloading");
}

absl::StatusOr<DeviceMemory> Upload(std::span<const std::byte> bytes) {
  ASSIGN_OR_RETURN(DeviceMemory memory, Allocate(bytes.size()));
  RETURN_IF_ERROR(CopyToDevice(bytes, memory.get()));
  return memory;
}

absl::StatusOr<DeviceMemory> UploadAs(bool half, std::span<const float> values) {
  if (!half) return Upload(std::as_bytes(values));
  std::vector<__half> halves(values.size());
  std::ranges::transform(values, halves.begin(), [](float value) { return __float2half(value); });
  return Upload(std::as_bytes(std::span(halves)));
}

absl::StatusOr<Stream> NewStream(bool urgent) {
  CUstream stream = nullptr;
  // Lower numbers are more urgent.
  RETURN_IF_ERROR(
      Check(driver().cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, urgent ? -1 : 0),
            "creating a stream"));
  return Stream(stream, {CurrentContext()});
}

absl::StatusOr<Event> NewEvent(bool timed) {
  // Without the first flag, a thread that waits would keep a core busy.
  const unsigned flags =
      CU_EVENT_BLOCKING_SYNC | (timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING);
  CUevent event = nullptr;
  RETURN_IF_ERROR(Check(driver().cuEventCreate(&event, flags), "creating an event"));
  return Event(event, {CurrentContext()});
}

absl::Status Record(const Event& event, CUstream stream) {
  return Check(driver().cuEventRecord(event.get(), stream), "recording an event");
}

absl::Status WaitFor(const Event& event) {
  const ContextScope scope(event.get_deleter().context);
  return Check(driver().cuEventSynchronize(event.get()), "computing");
}

absl::Status MakeWait(CUstream waiting, CUstream awaited, const Event& event) {
  RETURN_IF_ERROR(Record(event, awaited));
  return Check(driver().cuStreamWaitEvent(waiting, event.get(), 0), "joining streams");
}

absl::StatusOr<double> SecondsBetween(const Event& start, const Event& end) {
  RETURN_IF_ERROR(WaitFor(end));
  const ContextScope scope(end.get_deleter().context);
  float milliseconds = 0;
  RETURN_IF_ERROR(
      Check(driver().cuEventElapsedTime(&milliseconds, start.get(), end.get()), "timing"));
  return milliseconds / 1000.0;
}

absl::StatusOr<GraphExec> Capture(CUstream stream, const Enqueue& enqueue) {
  RETURN_IF_ERROR(Check(driver().cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL),
                        "capturing a graph"));
  absl::Status status = enqueue();
  CUgraph graph = nullptr;
  status.Update(Check(driver().cuStreamEndCapture(stream, &graph), "capturing a graph"));
  const Owned<CUgraph, &Driver::cuGraphDestroy> owner(graph, {CurrentContext()});
  RETURN_IF_ERROR(status);
  CUgraphExec replay = nullptr;
  // With this flag, each kernel keeps the urgency of the stream on which it was captured.
  RETURN_IF_ERROR(Check(driver().cuGraphInstantiateWithFlags(
                            &replay, graph, CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY),
                        "preparing a graph"));
  return GraphExec(replay, {CurrentContext()});
}

absl::Status Replay(const GraphExec& graph, CUstream stream) {
  return Check(driver().cuGraphLaunch(graph.get(), stream), "replaying a graph");
}

}  // namespace salvo::cuda
