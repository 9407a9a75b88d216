// Mixing bits, for keys and seeds that must not change between runs.
#pragma once

#include <cstdint>

namespace salvo {

// The SplitMix64 output function: the same well-mixed bits on every run and machine.
constexpr uint64_t Mix(uint64_t x) {
  x += 0x9e3779b97f4a7c15;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

}  // namespace salvo
