// Finds Salvo's kernels by name in the machine code that is built into the program, and starts
// them on the selected card.
#pragma once

#include <string>

#include "backends/cuda/runtime/runtime.h"

namespace salvo::cuda {

// A fatbin for each .cu file. The build writes this function.
std::span<const void* const> KernelImages();

// The compute capability that the kernels for this card were compiled for. It is lower than the
// card's in a build for older ones, whose kernels then lack the newer instructions.
absl::StatusOr<int> KernelCapability();

// A build may lack some.
absl::StatusOr<bool> HasKernel(const std::string& name);

struct Grid {
  int columns;
  int rows = 1;
};

struct Launch {
  // A kernel's first launch on a card loads it, and so must not be captured.
  template <typename Arguments>
  absl::Status With(Arguments arguments) const {
    static_assert(std::is_trivially_copyable_v<Arguments>);
    return WithBytes(&arguments, sizeof(arguments));
  }
  absl::Status WithBytes(void* arguments, size_t size) const;

  CUstream stream;
  std::string kernel;
  Grid grid;
  int threads;
  size_t shared_bytes = 0;
};

inline int Groups(int items, int per_group) { return (items + per_group - 1) / per_group; }

}  // namespace salvo::cuda
