#include "search/control/workers.h"

namespace salvo {

Workers::Workers(Search& search, int threads, int batches_each, std::function<void()> on_end)
    : search_(search), batches_each_(batches_each), on_end_(std::move(on_end)) {
  for (int i = 0; i < threads; ++i) threads_.emplace_back(&Workers::Run, this, i * batches_each);
}

absl::Status Workers::Stop() {
  stop_.request_stop();
  threads_.clear();
  return failure_;
}

void Workers::Run(int first_batch) {
  int oldest = 0;
  int in_flight = 0;
  const auto batch = [&](int age) -> Minibatch& {
    return search_.minibatch(first_batch + (oldest + age) % batches_each_);
  };
  const auto complete_oldest = [&] {
    Complete(batch(0));
    oldest = (oldest + 1) % batches_each_;
    --in_flight;
  };
  while (!stop_.stop_requested() && !search_.done()) {
    const uint64_t seen = batches_done_.load();
    if (in_flight < batches_each_ && search_.Gather(batch(in_flight))) {
      Evaluator::Request& request = batch(in_flight++).request();
      if (request.size() > 0) request.Submit(stop_.get_token());
    } else if (in_flight > 0) {
      complete_oldest();
    } else {
      AwaitProgress(seen);  // Every useful leaf is in another thread's batch.
    }
  }
  on_end_();
  // The graph is reused for the next move, so no visit may stay in flight.
  while (in_flight > 0) complete_oldest();
}

void Workers::Complete(Minibatch& minibatch) {
  Evaluator::Request& request = minibatch.request();
  const absl::Status status = request.size() > 0 ? request.Await() : absl::OkStatus();
  search_.Finish(minibatch, status.ok());
  if (!status.ok() && !absl::IsCancelled(status)) {
    stop_.request_stop();
    const std::lock_guard lock(mutex_);
    failure_.Update(status);
  }
  AnnounceProgress();
}

void Workers::AnnounceProgress() {
  ++batches_done_;
  if (waiting_ == 0) return;
  const std::lock_guard lock(mutex_);
  progress_.notify_all();
}

void Workers::AwaitProgress(uint64_t seen) {
  // Two gathers may come up empty only because of each other, and then no batch will be done.
  constexpr std::chrono::milliseconds kRetry(2);
  std::unique_lock lock(mutex_);
  ++waiting_;
  progress_.wait_for(lock, stop_.get_token(), kRetry, [&] { return batches_done_ != seen; });
  --waiting_;
}

}  // namespace salvo
