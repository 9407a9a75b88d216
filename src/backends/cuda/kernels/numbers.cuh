// What all kernels use to load, store and sum.
// Tensors are stored as float or __half, and computed on in float, eight channels at a time.
#pragma once

#include <cuda_fp16.h>

#include <cmath>

#include "backends/cuda/kernels/kernels.h"
#include "backends/cuda/kernels/primitives.cuh"

namespace salvo::cuda {

// `function` is a template over the type of the tensors.
// NOLINTBEGIN(bugprone-macro-parentheses): it is the name of a template.
#define SALVO_TYPED_KERNELS(name, threads, Arguments, function) \
  SALVO_KERNEL(name##Fp32, threads, Arguments, function<float>) \
  SALVO_KERNEL(name##Fp16, threads, Arguments, function<__half>)
// NOLINTEND(bugprone-macro-parentheses)

struct Float8 {
  __device__ float& operator[](int index) { return values[index]; }
  __device__ float operator[](int index) const { return values[index]; }

  float values[8];
};

__device__ __forceinline__ float HalfAt(uint32_t pair, int index) {
  __half_raw raw;
  raw.x = static_cast<uint16_t>(pair >> 16 * index);
  return __half2float(raw);
}

// Turns an infinity in either half into the largest number, which lies just below it in the bits.
// NaN, which has the highest bit of its fraction set, goes through to be noticed.
__device__ __forceinline__ uint32_t Saturated(uint32_t pair) {
  const uint32_t top_exponent = ((pair & 0x7c007c00) + 0x04000400) >> 15;
  return pair - (top_exponent & ~pair >> 9 & 0x00010001);
}

__device__ __forceinline__ uint4 Saturated(uint4 x) {
  return {Saturated(x.x), Saturated(x.y), Saturated(x.z), Saturated(x.w)};
}

// For numbers that cannot overflow.
__device__ __forceinline__ uint32_t SmallPair(float low, float high) {
  const __half2_raw raw = __floats2half2_rn(low, high);
  return raw.x | uint32_t{raw.y} << 16;
}

__device__ __forceinline__ uint32_t HalfPair(float low, float high) {
  return Saturated(SmallPair(low, high));
}

__device__ __forceinline__ float ToFloat(float x) { return x; }
__device__ __forceinline__ float ToFloat(__half x) { return __half2float(x); }

__device__ __forceinline__ float2 LoadPair(const float* from) {
  return *reinterpret_cast<const float2*>(from);
}
__device__ __forceinline__ float2 LoadPair(const __half* from) {
  const uint32_t pair = *reinterpret_cast<const uint32_t*>(from);
  return {HalfAt(pair, 0), HalfAt(pair, 1)};
}

__device__ __forceinline__ Float8 Load(const float* from) {
  const float4 a = reinterpret_cast<const float4*>(from)[0];
  const float4 b = reinterpret_cast<const float4*>(from)[1];
  return {{a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w}};
}

__device__ __forceinline__ Float8 Widened(uint4 p) {
  return {{HalfAt(p.x, 0), HalfAt(p.x, 1), HalfAt(p.y, 0), HalfAt(p.y, 1), HalfAt(p.z, 0),
           HalfAt(p.z, 1), HalfAt(p.w, 0), HalfAt(p.w, 1)}};
}

__device__ __forceinline__ Float8 Load(const __half* from) {
  return Widened(*reinterpret_cast<const uint4*>(from));
}

// For what cuBLAS has written, since it lets fp16 overflow.
__device__ __forceinline__ Float8 LoadSums(const float* from) { return Load(from); }
__device__ __forceinline__ Float8 LoadSums(const __half* from) {
  return Widened(Saturated(*reinterpret_cast<const uint4*>(from)));
}

__device__ __forceinline__ Float8 LoadSums(const int* from) {
  const int4 a = reinterpret_cast<const int4*>(from)[0];
  const int4 b = reinterpret_cast<const int4*>(from)[1];
  const auto real = [](int x) { return static_cast<float>(x); };
  return {{real(a.x), real(a.y), real(a.z), real(a.w), real(b.x), real(b.y), real(b.z), real(b.w)}};
}

__device__ __forceinline__ void Store(const Float8& x, float* to) {
  reinterpret_cast<float4*>(to)[0] = {x[0], x[1], x[2], x[3]};
  reinterpret_cast<float4*>(to)[1] = {x[4], x[5], x[6], x[7]};
}

__device__ __forceinline__ void Store(const Float8& x, __half* to) {
  *reinterpret_cast<uint4*>(to) = {HalfPair(x[0], x[1]), HalfPair(x[2], x[3]), HalfPair(x[4], x[5]),
                                   HalfPair(x[6], x[7])};
}

// Stores eight channels at that place of the copy, if there is one.
__device__ __forceinline__ void StoreInt8(const Float8& x, int at, const Int8Copy& copy,
                                          int channel) {
  constexpr float kShift = 0x1.8p23f;  // Adding it rounds to an integer, left in the low bits.
  if (!copy.data) return;
  const Float8 factors = Load(copy.factors + channel);
  const Float8 offsets = Load(copy.offsets + channel);
  uint32_t words[2] = {};
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    const float clamped = fminf(fmaxf(x[i] * factors[i] + offsets[i], -kLargestInt8), kLargestInt8);
    words[i / 4] |= (std::bit_cast<uint32_t>(clamped + kShift) & 0xff) << 8 * (i % 4);
  }
  *reinterpret_cast<uint2*>(copy.data + at) = {words[0], words[1]};
}

template <typename T>
__device__ __forceinline__ void StoreAndCopy(const Float8& x, T* tensor, int at,
                                             const Int8Copy& copy, int channel) {
  if (!copy.alone) Store(x, tensor + at);
  StoreInt8(x, at, copy, channel);
}

__device__ __forceinline__ void operator+=(Float8& x, const Float8& y) {
#pragma unroll
  for (int i = 0; i < 8; ++i) x[i] += y[i];
}

__device__ __forceinline__ Float8 Activated(Float8 x, Activation activation) {
  graph::WithActivation(activation, [&](auto activate) {
#pragma unroll
    for (int i = 0; i < 8; ++i) x[i] = activate(x[i]).value;
  });
  return x;
}

// The epilogue, but for the biases: adds the residual at the same place, and activates.
template <typename T>
__device__ __forceinline__ Float8 Finished(Float8 x, const Epilogue& epilogue, int at) {
  if (epilogue.residual) x += Load(static_cast<const T*>(epilogue.residual) + at);
  return Activated(x, epilogue.activation);
}

// The sum over the lanes that are equal modulo `apart`, in each of them.
__device__ __forceinline__ float WarpSum(float x, int apart = 1) {
#pragma unroll
  for (int distance = kWarp / 2; distance >= apart; distance /= 2)
    x += __shfl_xor_sync(~0U, x, distance);
  return x;
}

// One lane's share of the dot product of two vectors, whose size is a multiple of 8.
template <typename A, typename B>
__device__ __forceinline__ float LaneDot(const A* a, const B* b, int size) {
  float sum = 0;
  for (int at = static_cast<int>(threadIdx.x % kWarp) * 8; at < size; at += 8 * kWarp) {
    const Float8 x = Load(a + at);
    const Float8 y = Load(b + at);
#pragma unroll
    for (int i = 0; i < 8; ++i) sum += x[i] * y[i];
  }
  return sum;
}

}  // namespace salvo::cuda
