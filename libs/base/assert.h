// Invariants. They are checked in the test and sanitizer builds, and cost nothing in a release.
// Bad input is never an assertion: it gets an absl::Status.
#pragma once

#ifdef SALVO_ASSERTIONS
#define SALVO_ASSERT(condition) \
  ((condition) ? void() : ::salvo::FailAssertion(#condition, __FILE__, __LINE__))
#else
// The condition is still compiled, so it cannot rot and its variables count as used.
#define SALVO_ASSERT(condition) static_cast<void>(false && (condition))
#endif

namespace salvo {

[[noreturn]] void FailAssertion(const char* condition, const char* file, int line);

}  // namespace salvo
