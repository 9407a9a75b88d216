#pragma once

#include <span>
#include <string>

namespace salvo {

// Feeds any bytes to one of the parsers, and then uses the result. A fault shows as a crash.
struct FuzzTarget {
  const char* name;
  bool (*run)(const std::string& bytes);  // Whether the input was accepted.
  std::string (*sample)();                // One that is.
};

std::span<const FuzzTarget> FuzzTargets();

}  // namespace salvo
