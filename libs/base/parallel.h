// Runs a job on several threads and gathers their failures.
#pragma once

#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace salvo {

// Calls `job` with each index below `count` at once, and returns the first failure.
inline absl::Status InParallel(int count, absl::FunctionRef<absl::Status(int)> job) {
  std::vector<absl::Status> results(count);
  {
    std::vector<std::jthread> threads;
    for (int i = 1; i < count; ++i) threads.emplace_back([&, i] { results[i] = job(i); });
    if (count > 0) results[0] = job(0);
  }
  absl::Status first;
  for (const absl::Status& result : results) first.Update(result);
  return first;
}

}  // namespace salvo
