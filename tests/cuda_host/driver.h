// What the stand-ins for kernels and libraries need from the one for the driver.
#pragma once

#include <cuda.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <functional>
#include <mutex>
#include <string>

namespace cuda_host {

// Held throughout every call, and while deferred work runs.
std::unique_lock<std::recursive_mutex> Lock();

// What the next error string will say.
std::string& LastReason();

template <typename Error>
Error Refuse(Error error, const std::string& reason) {
  LastReason() = reason;
  return error;
}

// Stops the device, as an illegal access would.
void Fault(const std::string& reason);

// Negative on a thread without a context.
int CurrentDevice();
// Whether the range lies within one allocation on the current device.
bool IsOnDevice(const void* start, size_t bytes);
bool IsCapturing(CUstream stream);

// Fails unless the stream belongs to the current device.
CUresult Defer(CUstream stream, std::function<void()> work);
// The same for a kernel or a library's call, which takes time: see Machine::seconds_for.
CUresult Defer(CUstream stream, const std::string& name, std::function<void()> work);
CUresult Synchronise(CUstream stream);

struct Kernel {
  std::string name;
  int most_threads;
  size_t argument_bytes;
  std::function<void(const void* arguments)> run;
};

// Makes it a part of every module.
bool AddKernel(Kernel kernel);

template <typename Arguments>
bool AddKernel(const char* name, int most_threads, void (*function)(const Arguments&)) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): some kernels take just a pointer.
  return AddKernel({name, most_threads, sizeof(Arguments), [function](const void* arguments) {
                      function(*static_cast<const Arguments*>(arguments));
                    }});
}

extern const std::array<float, 1 << 16> kValueOfHalf;
inline float FromHalf(uint16_t bits) { return kValueOfHalf[bits]; }
uint16_t ToHalf(float value);

}  // namespace cuda_host
