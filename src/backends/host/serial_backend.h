// A base for backends that answer one query after another, on the thread that awaits them.
#pragma once

#include <chrono>

#include "neural/backend.h"

namespace salvo {

class SerialBackend : public Backend {
 public:
  using Clock = std::chrono::steady_clock;

  explicit SerialBackend(BackendTraits traits) : traits_(std::move(traits)) {}

  const BackendTraits& traits() const final { return traits_; }
  absl::StatusOr<std::unique_ptr<Batch>> NewBatch(int capacity) final;

  virtual void Evaluate(const Query& query, Answer& answer) const = 0;
  // The time before which a batch submitted now is not to be handed back.
  virtual Clock::time_point ScheduleBatch(int /*size*/) { return {}; }

 private:
  BackendTraits traits_;
};

}  // namespace salvo
