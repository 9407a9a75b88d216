// Times the ways of doing a task on a card. The results are remembered for each model of card and
// driver, so that a later start, even with another network of the same width, measures nothing.
#pragma once

#include <map>
#include <string>

#include "backends/cuda/cuda_backend.h"
#include "backends/cuda/runtime/runtime.h"

namespace salvo::cuda {

class Timings {
 public:
  Timings(const Settings& settings, const DeviceInfo& device);

  // The card's time for what `enqueue` puts on the stream, once warm. The name, a single line, must
  // say all that the time depends on. The stream must not be capturing.
  absl::StatusOr<double> Seconds(const std::string& name, CUstream stream, const Enqueue& enqueue);
  // Keeps any new results for the next start.
  void Save();

 private:
  absl::StatusOr<double> Measure(CUstream stream, const Enqueue& enqueue) const;

  uint64_t key_;
  bool captures_;
  bool has_news_ = false;
  std::map<std::string, double> seconds_;
};

}  // namespace salvo::cuda
