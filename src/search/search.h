// One search of one position. It owns no thread and reads no clock, so with one minibatch it gives
// the same result on every run.
#pragma once

#include <atomic>
#include <deque>
#include <random>
#include <vector>

#include "neural/evaluator.h"
#include "search/control/kld_gain.h"
#include "search/gather/minibatch.h"
#include "search/graph/node_store.h"
#include "search/limits.h"
#include "search/rules/root.h"

namespace salvo {

class Search {
 public:
  struct Progress {
    int64_t nodes = 0;  // With those kept from earlier searches.
    int64_t new_nodes = 0;
    int64_t evaluations = 0;
    int depth = 1;  // The visits' mean depth, at its highest so far.
    int max_depth = 1;
    int64_t batches = 0;
    int64_t tablebase_hits = 0;
  };

  // What lasts from one search to the next.
  struct Resources {
    NodeStore& store;
    Evaluator& evaluator;
    std::mt19937& random;
    const chess::Tablebases* tablebases = nullptr;
  };

  // The game's position must have a legal move.
  Search(const chess::Game& game, const Limits& limits, const SearchOptions& options,
         const Resources& resources);

  // Optional. Hands the root to the backend, so that Start has only to await it.
  absl::Status SubmitRoot(int minibatches);
  // Evaluates the root and sets up that many minibatches. Nothing below may be called before this.
  absl::Status Start(int minibatches);
  Minibatch& minibatch(int index) { return minibatches_[index]; }

  // These may run at once for different minibatches. Gather returns false if it found nothing to
  // do; otherwise, once the minibatch's request has been awaited or abandoned, Finish must follow.
  bool Gather(Minibatch& minibatch);
  void Finish(Minibatch& minibatch, bool evaluated);

  // Whether a limit other than time has been met, or there is nothing left to find out.
  bool done() const { return done_.load(); }
  void LimitBatchSize(int size) { batch_limit_.store(size, std::memory_order_relaxed); }
  // Gather finds nothing to do while there are this many new nodes.
  void PauseAt(int64_t new_nodes) { pause_at_.store(new_nodes, std::memory_order_relaxed); }

  Progress progress() const;
  const Root& root() const { return root_; }
  const SearchOptions& options() const { return options_; }
  const BackendTraits& traits() const { return evaluator_.traits(); }
  NodeStore& store() const { return store_; }

 private:
  int BatchCapacity() const;
  Quota NextQuota() const;
  bool RootIsSettled();
  void CheckLimits();

  const Limits limits_;
  const SearchOptions options_;
  NodeStore& store_;
  Evaluator& evaluator_;
  std::mt19937& random_;
  const chess::Tablebases* tablebases_;
  Root root_;
  KldGain kld_gain_;  // Guarded by the root's lock.
  std::span<Evaluator::Request> requests_;
  std::deque<Minibatch> minibatches_;
  int64_t kept_nodes_ = 0;
  int64_t node_limit_ = INT64_MAX;

  std::atomic<bool> done_ = false;
  std::atomic<int> batch_limit_ = INT32_MAX;
  std::atomic<int64_t> unclaimed_visits_ = 0;
  std::atomic<int64_t> visits_ = 0;
  std::atomic<int64_t> evaluations_ = 0;
  std::atomic<int64_t> pause_at_ = INT64_MAX;
  std::atomic<int64_t> batches_ = 0;
  std::atomic<int64_t> tablebase_hits_ = 0;
  std::atomic<int64_t> depth_sum_ = 0;
  std::atomic<int> depth_ = 1;
  std::atomic<int> max_depth_ = 1;
};

}  // namespace salvo
