// The `cpu` backend: tuned kernels for each instruction set, chosen at run time.
#pragma once

#include "backends/backend_kind.h"
#include "backends/precision/calibration.h"

namespace salvo {

extern const BackendKind kCpuBackend;

// For calibrating another backend. The network is compiled only if the run is asked for.
ObservedRun ObservedRunOnCpu(Network network);

}  // namespace salvo
