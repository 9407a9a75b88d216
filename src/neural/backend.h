// The interface between the engine and whatever evaluates positions: batches of queries go in, and
// answers come out.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "neural/models/network.h"
#include "neural/query.h"

namespace salvo {

// Where a device's time for a batch went, in seconds.
struct Trace {
  struct Kernel {
    int launches = 0;
    double seconds = 0;
  };

  bool by_kernel = false;  // Asks for `kernels`, which slows the batch down.
  std::map<std::string, Kernel> kernels = {};
  double upload = 0;
  double compute = 0;
  double download = 0;
};

// Buffers for evaluating positions together, written in place. One thread uses a batch at a time,
// but different batches of a backend may be in use at once.
class Batch {
 public:
  virtual ~Batch() = default;

  virtual std::span<Query> queries() = 0;
  virtual std::span<const Answer> answers() const = 0;

  // Starts on the first `size` queries, at least one, and returns. Await must follow.
  virtual void Submit(int size, std::stop_token stop) = 0;
  // May return a Cancelled status, with no answers, once `stop` has been requested.
  virtual absl::Status Await() = 0;

  // Has each later Await fill in `trace`, if the backend has a device to ask.
  virtual absl::Status TraceInto(Trace& /*trace*/) { return absl::OkStatus(); }
};

// How to keep a backend busy.
struct BackendTraits {
  static constexpr double kNearlyAsLong = 1.25;  // A cheap batch's time, against the smallest's.

  std::string description;
  NetworkTraits network;
  int best_batch = 1;                 // Larger batches gain little.
  int cheap_batch = 1;                // Smaller batches take nearly as long.
  int batches_in_flight = 1;          // For each thread.
  int threads = 1;                    // Search threads that it takes.
  std::vector<int> batch_sizes = {};  // If any, batches are padded to one of these.
};

class Backend {
 public:
  virtual ~Backend() = default;

  virtual const BackendTraits& traits() const = 0;
  // The batch must not outlive the backend.
  virtual absl::StatusOr<std::unique_ptr<Batch>> NewBatch(int capacity) = 0;
  // Sets the cores that it computes on, or all of them for 0, and keeps its weights. No batch may
  // be in flight. The traits may change.
  virtual absl::Status SetThreads(int /*threads*/) { return absl::OkStatus(); }
  // Evaluations a second if its multiply-adds ran at the hardware's peak, where it can tell.
  virtual std::optional<double> MeasurePeakRate() const { return std::nullopt; }
};

}  // namespace salvo
