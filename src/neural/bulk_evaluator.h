// Evaluates any number of positions that are known in advance, with enough threads and batches to
// keep the backend busy.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "neural/backend.h"

namespace salvo {

class BulkEvaluator {
 public:
  // Each is called once for each index, from several threads at a time.
  struct Work {
    size_t count;
    std::function<absl::Status(size_t index, Query&)> write;
    std::function<absl::Status(size_t index, const Query&, const Answer&)> read;
  };

  explicit BulkEvaluator(Backend& backend) : backend_(backend) {}

  // Ends at the first failure, or with Cancelled at a stop. One call may run at a time.
  absl::Status Run(const Work& work, const std::stop_token& stop);

 private:
  struct Slot {
    std::unique_ptr<Batch> batch;
    size_t first = 0;
    size_t size = 0;  // Of what is in flight.
  };

  static absl::Status Submit(Slot& slot, const Work& work, size_t first, size_t size);
  static absl::Status Collect(Slot& slot, const Work& work);

  Backend& backend_;
  std::vector<Slot> slots_;  // Kept for the next call, as a device's buffers are dear.
};

}  // namespace salvo
