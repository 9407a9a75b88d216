// The three backends for NVIDIA's cards. They are in every build; without the CUDA Toolkit they
// only say so.
#pragma once

#include "backends/backend_kind.h"

namespace salvo::cuda {

extern const BackendKind kTensorCoreBackend;
extern const BackendKind kCudnnFp16Backend;
extern const BackendKind kCudnnBackend;

}  // namespace salvo::cuda
