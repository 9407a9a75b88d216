// The rows of the table of backends for ONNX Runtime: their options, and their check at start-up.
#pragma once

#include <span>

#include "backends/backend_kind.h"

namespace salvo::ort {

// One for each provider. The processor's is the last.
std::span<const BackendKind> OnnxBackends();

}  // namespace salvo::ort
