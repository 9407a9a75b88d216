#pragma once

#include "backends/backend_options.h"
#include "backends/cpu/kernels.h"
#include "neural/backend.h"

namespace salvo {

// The tuned path for processors. `cores` is the default of the option `threads`.
absl::StatusOr<std::unique_ptr<Backend>> MakeCpuBackend(Network network, BackendOptions& options,
                                                        int cores);

// The best that the processor has, up to the one that the options name.
absl::StatusOr<cpu::Kernels> ChooseCpuKernels(BackendOptions& options);

}  // namespace salvo
