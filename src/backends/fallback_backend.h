#pragma once

#include <functional>

#include "neural/backend.h"

namespace salvo {

// Makes a replacement for a backend that has failed with that error.
using Successor = std::function<absl::StatusOr<std::unique_ptr<Backend>>(const absl::Status&)>;

// When a batch fails, moves on to the next backend and evaluates it there, so that a search
// outlives its GPU. That leaves the traits as they were.
std::unique_ptr<Backend> WithFallback(std::unique_ptr<Backend> first, Successor successor);

}  // namespace salvo
