// How the engine's work runs beside the interpreter: without the GIL, open to Ctrl-C, with its
// notices sent to `logging` and its failures raised.
#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "absl/status/statusor.h"

namespace salvo::python {

// A Notifier for any thread. The notice is logged when some job ends.
void PostNotice(const std::string& text);

void RaiseUnlessOk(const absl::Status& status);

template <typename T>
T ValueOrRaise(absl::StatusOr<T> result) {
  RaiseUnlessOk(result.status());
  return *std::move(result);
}

// A brief job is spared the thread that lets Ctrl-C stop it.
enum class Duration { kBrief, kAny };

// The job must not touch Python's objects.
void RunWithoutGil(Duration duration, const std::function<absl::Status(std::stop_token)>& job);

template <typename Job>
auto ResultWithoutGil(Duration duration, const Job& job) {
  std::invoke_result_t<Job, std::stop_token> result;
  RunWithoutGil(duration, [&](std::stop_token stop) { return (result = job(stop)).status(); });
  return *std::move(result);
}

}  // namespace salvo::python
