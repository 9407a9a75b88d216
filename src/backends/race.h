// How `auto` finds the fastest backend for a network on this machine.
#pragma once

#include "backends/backend_kind.h"

namespace salvo {

// Times each contender that can be made, and returns the fastest, or null if none can be. It says
// what it found, and remembers that under `circumstances`, which must cover all that could change
// the result.
const BackendKind* Race(std::span<const BackendKind* const> contenders,
                        const std::string& circumstances,
                        const std::function<MadeBackend(const BackendKind&)>& make,
                        const Notifier& notify);

}  // namespace salvo
