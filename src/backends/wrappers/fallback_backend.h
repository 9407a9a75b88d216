// Lets a search outlive its GPU: when a batch fails, the next backend evaluates it.
#pragma once

#include <functional>

#include "neural/backend.h"

namespace salvo {

// Makes a replacement for a backend that has failed with that error.
using Successor = std::function<absl::StatusOr<std::unique_ptr<Backend>>(const absl::Status&)>;

// The traits become the successor's, but no size grows: a search may have made its batches already.
std::unique_ptr<Backend> WithFallback(std::unique_ptr<Backend> first, Successor successor);

}  // namespace salvo
