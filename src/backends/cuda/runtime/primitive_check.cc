// Checks the results of primitive_probe.cu against what NVIDIA's documentation promises.
#include <cuda_fp16.h>

#include <cstring>
#include <random>

#include "absl/strings/str_cat.h"
#include "backends/cuda/cuda_backend.h"
#include "backends/cuda/kernels/primitive_probe.h"
#include "backends/cuda/runtime/launch.h"
#include "base/status_macros.h"

namespace salvo::cuda {
namespace {

float NthHalf(const void* halves, int index) {
  __half_raw raw;
  std::memcpy(&raw.x, static_cast<const char*>(halves) + 2 * index, 2);
  return __half2float(raw);
}

// The first primitive that gave this lane a wrong result, or null. Small whole numbers keep all the
// arithmetic exact.
const char* FaultyPrimitive(const Probe& probe, int lane) {
  const auto given = [&](int matrix, int row, int column) {
    return NthHalf(&probe.rows[8 * matrix + row], column);
  };
  const int g = lane / 4;  // As in primitives.cuh.
  const int t = lane % 4;
  if (probe.total[lane] != 31 * 16) return "shfl";  // 0 + 1 + ... + 31
  if (std::memcmp(&probe.copied[lane], &probe.rows[(lane + 1) % 32], sizeof(uint4)) != 0)
    return "cp.async";
  for (int i = 0; i < 8; ++i) {
    if (NthHalf(probe.loaded[lane], i) != given(i / 2, g, 2 * t + i % 2)) return "ldmatrix";
    if (NthHalf(probe.transposed[lane], i) != given(i / 2, 2 * t + i % 2, g))
      return "ldmatrix.trans";
  }
  for (int i = 0; i < 4; ++i) {
    float sum = 1;
    for (int k = 0; k < 16; ++k)
      sum += given(i / 2 + k / 8 * 2, g, k % 8) * given(2 + k / 8, 2 * t + i % 2, k % 8);
    if (probe.sums[lane][i] != sum) return "mma with fp32 sums";
    if (NthHalf(probe.half_sums[lane], i) != sum) return "mma with fp16 sums";
  }
  for (int i = 0; i < 2; ++i) {
    const uint4* const row = &probe.rows[lane];
    if (NthHalf(&probe.multiplied[lane], i) !=
        NthHalf(row, i) * NthHalf(row, 2 + i) + NthHalf(row, 4 + i))
      return "fma.f16x2";
  }
  return nullptr;
}

}  // namespace

absl::Status CheckPrimitives(int gpu) {
  ASSIGN_OR_RETURN(const DeviceInfo device, OpenDevice(gpu));
  RETURN_IF_ERROR(RequireMma(device));
  std::mt19937 random(1);
  std::array<__half, sizeof(Probe::rows) / 2> halves;
  for (__half& half : halves) half = __float2half(static_cast<float>(random() % 15) - 7);
  Probe probe{};
  std::memcpy(probe.rows, halves.data(), sizeof(probe.rows));

  ASSIGN_OR_RETURN(const DeviceMemory memory, Upload(std::as_bytes(std::span(&probe, 1))));
  const Launch launch{nullptr, "ProbePrimitives", {1}, 32, sizeof(probe.rows)};
  RETURN_IF_ERROR(launch.With(memory.get()));
  RETURN_IF_ERROR(CopyToHost(memory.get(), std::as_writable_bytes(std::span(&probe, 1))));
  for (int lane = 0; lane < 32; ++lane) {
    if (const char* name = FaultyPrimitive(probe, lane))
      return absl::InternalError(absl::StrCat(name, " is wrong in lane ", lane));
  }
  return absl::OkStatus();
}

}  // namespace salvo::cuda
