#include "backends/wrappers/fallback_backend.h"

#include <algorithm>
#include <mutex>

#include "base/status_macros.h"

namespace salvo {
namespace {

class FallbackBackend : public Backend {
 public:
  FallbackBackend(std::shared_ptr<Backend> first, Successor successor)
      : traits_(first->traits()), successor_(std::move(successor)), current_(std::move(first)) {}

  const BackendTraits& traits() const override { return traits_; }

  absl::StatusOr<std::unique_ptr<Batch>> NewBatch(int capacity) override {
    ASSIGN_OR_RETURN(Placed placed, Place(capacity, nullptr, absl::OkStatus()));
    return std::make_unique<FallbackBatch>(*this, std::move(placed));
  }

  absl::Status SetThreads(int threads) override {
    const std::lock_guard lock(mutex_);
    RETURN_IF_ERROR(current_->SetThreads(threads));
    threads_ = threads;
    traits_ = current_->traits();
    return absl::OkStatus();
  }

 private:
  // A backend that has been replaced lives on until its last batch has moved.
  struct Placed {
    std::shared_ptr<Backend> backend;
    std::unique_ptr<Batch> batch;
  };

  class FallbackBatch : public Batch {
   public:
    FallbackBatch(FallbackBackend& owner, Placed placed)
        : owner_(owner), placed_(std::move(placed)) {}

    std::span<Query> queries() override { return placed_.batch->queries(); }
    std::span<const Answer> answers() const override { return placed_.batch->answers(); }
    absl::Status TraceInto(Trace& trace) override { return placed_.batch->TraceInto(trace); }

    void Submit(int size, std::stop_token stop) override {
      size_ = size;
      stop_ = std::move(stop);
      placed_.batch->Submit(size_, stop_);
    }

    absl::Status Await() override {
      for (;;) {
        absl::Status status = placed_.batch->Await();
        if (status.ok() || absl::IsCancelled(status)) return status;
        ASSIGN_OR_RETURN(Placed moved, owner_.Place(static_cast<int>(queries().size()),
                                                    placed_.backend.get(), status));
        std::ranges::copy(queries().first(size_), moved.batch->queries().begin());
        std::swap(placed_, moved);
        placed_.batch->Submit(size_, stop_);
      }
    }

   private:
    FallbackBackend& owner_;
    Placed placed_;
    int size_ = 0;
    std::stop_token stop_;
  };

  // A batch on any backend but `failed`.
  absl::StatusOr<Placed> Place(int capacity, const Backend* failed, absl::Status failure) {
    const std::lock_guard lock(mutex_);
    for (;; failed = current_.get()) {
      if (failed == current_.get()) {
        ASSIGN_OR_RETURN(current_, successor_(failure));
        if (threads_) RETURN_IF_ERROR(current_->SetThreads(*threads_));
      }
      absl::StatusOr<std::unique_ptr<Batch>> batch = current_->NewBatch(capacity);
      if (batch.ok()) return Placed{current_, *std::move(batch)};
      failure = batch.status();
    }
  }

  BackendTraits traits_;
  const Successor successor_;
  std::mutex mutex_;  // Guards what follows.
  std::shared_ptr<Backend> current_;
  std::optional<int> threads_;  // Once set, successors get it too.
};

}  // namespace

std::unique_ptr<Backend> WithFallback(std::unique_ptr<Backend> first, Successor successor) {
  return std::make_unique<FallbackBackend>(std::move(first), std::move(successor));
}

}  // namespace salvo
