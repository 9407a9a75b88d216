// The search's threads.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "search/search.h"

namespace salvo {

// The threads that drive a started search. Each has `batches_each` of its minibatches, and gathers
// one while the backend computes the others.
class Workers {
 public:
  // `on_end` is called, from a worker, when the search is done or the backend has failed.
  Workers(Search& search, int threads, int batches_each, std::function<void()> on_end);
  ~Workers() { Stop().IgnoreError(); }

  void RequestStop() { stop_.request_stop(); }
  // Returns once no visit is in flight, with the backend's failure if it had one.
  absl::Status Stop();

 private:
  void Run(int first_batch);
  void Complete(Minibatch& minibatch);
  void AnnounceProgress();
  void AwaitProgress(uint64_t seen);

  Search& search_;
  const int batches_each_;
  const std::function<void()> on_end_;
  std::stop_source stop_;

  std::atomic<uint64_t> batches_done_ = 0;
  std::atomic<int> waiting_ = 0;
  std::mutex mutex_;
  std::condition_variable_any progress_;
  absl::Status failure_;
  std::vector<std::jthread> threads_;
};

}  // namespace salvo
