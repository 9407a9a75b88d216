// The `reference` backend is the oracle for the others. It runs the plain graph's instructions, and
// those of its gradients, in loops that anyone can check, with sums in double precision.
#pragma once

#include "backends/backend_kind.h"

namespace salvo {

extern const BackendKind kReferenceBackend;

std::unique_ptr<Backend> MakeReferenceBackend(Network network);

}  // namespace salvo
