// The `cpu` backend: tuned kernels for each instruction set, chosen at run time.
#pragma once

#include "backends/backend_kind.h"

namespace salvo {

extern const BackendKind kCpuBackend;

}  // namespace salvo
