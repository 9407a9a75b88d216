#include "backends/wrappers/fallback_backend.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include "base/status_macros.h"

namespace salvo {
namespace {

class FallbackBackend : public Backend {
 public:
  FallbackBackend(std::shared_ptr<Backend> first, Successor successor)
      : successor_(std::move(successor)), current_(std::move(first)) {
    Publish(current_->traits());
  }

  const BackendTraits& traits() const override { return *traits_; }

  // It does not wait for a successor: the batch's Await does, which can be stopped.
  absl::StatusOr<std::unique_ptr<Batch>> NewBatch(int capacity) override {
    std::stop_source at_once;
    at_once.request_stop();
    absl::StatusOr<Placed> placed = Place(capacity, nullptr, absl::OkStatus(), at_once.get_token());
    if (absl::IsCancelled(placed.status()))
      placed = Placed{nullptr, std::make_unique<Unplaced>(capacity)};
    RETURN_IF_ERROR(placed.status());
    return std::make_unique<FallbackBatch>(*this, *std::move(placed));
  }

  absl::Status SetThreads(int threads) override {
    std::unique_lock lock(mutex_);
    replaced_.wait(lock, [this] { return !replacing_; });
    RETURN_IF_ERROR(current_->SetThreads(threads));
    threads_ = threads;
    Publish(current_->traits());
    return absl::OkStatus();
  }

 private:
  // A backend that has been replaced lives on until its last batch has moved.
  struct Placed {
    std::shared_ptr<Backend> backend;
    std::unique_ptr<Batch> batch;
  };

  // Holds queries while there is no backend to take them.
  class Unplaced : public Batch {
   public:
    explicit Unplaced(int capacity) : queries_(capacity) {}

    std::span<Query> queries() override { return queries_; }
    std::span<const Answer> answers() const override { return {}; }
    void Submit(int /*size*/, std::stop_token /*stop*/) override {}
    absl::Status Await() override { return absl::UnavailableError("there is no backend yet"); }

   private:
    std::vector<Query> queries_;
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
                                                    placed_.backend.get(), status, stop_));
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
  absl::StatusOr<Placed> Place(int capacity, const Backend* failed, absl::Status failure,
                               const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    for (;; failed = current_.get()) {
      if (failed == current_.get() && !std::exchange(replacing_, true)) {
        builder_ = std::jthread([this, failure] { Replace(failure); });
      }
      if (!replaced_.wait(lock, stop, [this] { return !replacing_; }))
        return absl::CancelledError();
      if (failed == current_.get()) return refusal_;
      absl::StatusOr<std::unique_ptr<Batch>> batch = current_->NewBatch(capacity);
      if (batch.ok()) return Placed{current_, *std::move(batch)};
      failure = batch.status();
    }
  }

  // Loading and tuning take seconds, which a search on the clock may not have. So this has a thread
  // of its own.
  void Replace(const absl::Status& failure) {
    absl::StatusOr<std::unique_ptr<Backend>> next = successor_(failure);
    const std::lock_guard lock(mutex_);
    refusal_ = next.ok() && threads_ ? (*next)->SetThreads(*threads_) : next.status();
    if (refusal_.ok()) {
      current_ = *std::move(next);
      BackendTraits smaller = current_->traits();
      for (int BackendTraits::*const size :
           {&BackendTraits::best_batch, &BackendTraits::cheap_batch,
            &BackendTraits::batches_in_flight}) {
        smaller.*size = std::min(smaller.*size, traits().*size);
      }
      Publish(std::move(smaller));
    }
    replacing_ = false;
    replaced_.notify_all();
  }

  // Other threads may still be reading the earlier ones.
  void Publish(BackendTraits traits) { traits_ = &all_traits_.emplace_back(std::move(traits)); }

  const Successor successor_;
  std::atomic<const BackendTraits*> traits_;
  std::condition_variable_any replaced_;
  std::mutex mutex_;  // Guards what follows.
  std::list<BackendTraits> all_traits_;
  std::shared_ptr<Backend> current_;
  std::optional<int> threads_;  // Once set, successors get it too.
  bool replacing_ = false;
  absl::Status refusal_;  // Why there was no successor.
  std::jthread builder_;
};

}  // namespace

std::unique_ptr<Backend> WithFallback(std::unique_ptr<Backend> first, Successor successor) {
  return std::make_unique<FallbackBackend>(std::move(first), std::move(successor));
}

}  // namespace salvo
