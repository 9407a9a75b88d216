// The `random` backend answers with a hash of the input, to measure the search alone. With delays
// it imitates a device that works on one batch at a time.
#pragma once

#include "backends/backend_kind.h"

namespace salvo {

extern const BackendKind kRandomBackend;

}  // namespace salvo
