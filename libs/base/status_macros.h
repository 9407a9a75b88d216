// Passing failures up the stack.
#pragma once

#include <utility>

#include "absl/status/status.h"

namespace salvo {

// The same status, with `context` and a colon before the message of a failure.
inline absl::Status Explained(const std::string& context, const absl::Status& status) {
  return status.ok() ? status
                     : absl::Status(status.code(), context + ": " + std::string(status.message()));
}

}  // namespace salvo

#define RETURN_IF_ERROR(expression) \
  if (absl::Status failure = (expression); !failure.ok()) return failure

#define SALVO_JOIN_EXPANDED(a, b) a##b
#define SALVO_JOIN(a, b) SALVO_JOIN_EXPANDED(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define ASSIGN_OR_RETURN(target, expression)                                              \
  auto SALVO_JOIN(result_, __LINE__) = (expression);                                      \
  if (!SALVO_JOIN(result_, __LINE__).ok()) return SALVO_JOIN(result_, __LINE__).status(); \
  target = *std::move(SALVO_JOIN(result_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)
