#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

// Stand-ins that run the real CUDA backends, kernels included, on the host. They are as strict as
// NVIDIA's documentation allows: new memory is NaN, work waits until something waits for it, and
// whatever is forbidden or undefined fails with a message.
namespace cuda_host {

struct Device {
  int code_capability() const { return std::min(capability, kernel_capability); }

  std::string name = "Emulated GPU";
  int capability = 90;
  int kernel_capability = 90;  // What the build had code for. It counts up to the card's own.
  int multiprocessors = 4;
  size_t shared_bytes = 227 << 10;
  size_t memory_bytes = size_t{8} << 30;
};

// Tests may change it while nothing is in flight.
struct Machine {
  std::vector<Device> devices{1};
  bool has_driver = true;
  int driver_version = 13000;
  bool has_cutlass = true;
  bool has_cudnn = true;
  size_t cudnn_version = 91000;
  size_t cudnns_cuda_version = 0;  // 0 for that of the build.
  // Is told of every kernel or library call as it runs, and says how many seconds that takes. The
  // card's clock then counts only these.
  std::function<double(const std::string& name)> seconds_for = nullptr;
  // Is told of each of those, but cuDNN's, when it is enqueued. cuBLAS's come as ProductArguments.
  std::function<void(const std::string& name, const void* stream, const void* arguments)>
      on_launch = nullptr;
  bool skips_work = false;  // Then nothing is computed or copied on any stream.
  int ranks_alike = 1;      // NCCL sums as if this many ranks held the same values.

  // Faults.
  float mma_error = 0;       // Added to every sum.
  float fp16_mma_error = 0;  // The same, for fp16 sums only.
  float cutlass_error = 0;   // Added to each of its results.
  int int8_error = 0;
  std::string device_fault = {};  // Once set, no more work runs.

  // What has happened.
  int64_t mma_count = 0;
  int64_t library_tensor_core_calls = 0;
  int64_t ragged_library_calls = 0;  // With sizes that keep tensor cores from engaging.
  int64_t graph_launches = 0;
  int64_t bytes_up = 0;
  int64_t bytes_down = 0;
};

Machine& machine();

}  // namespace cuda_host
