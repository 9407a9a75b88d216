// Positions in, priors and values out: all that the search knows of networks.
#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "chess/game.h"
#include "neural/backend.h"
#include "neural/cache.h"
#include "neural/encoding/encoder.h"
#include "neural/evaluation.h"

namespace salvo {

struct EvaluatorOptions {
  friend bool operator==(const EvaluatorOptions&, const EvaluatorOptions&) = default;

  float policy_temperature = 1.359f;  // lc0's default.
  HistoryFill history_fill = HistoryFill::kFenOnly;
  int cache_history_length = 0;
};

class Evaluator {
 public:
  // Positions that go to the backend together. Their results enter the cache.
  class Request {
   public:
    Request(Evaluator& evaluator, std::unique_ptr<Batch> batch);

    int size() const { return static_cast<int>(keys_.size()); }
    bool Contains(uint64_t cache_key) const;

    // Returns the index of the game's present position, which has these legal moves.
    int Add(const chess::Game& game, std::span<const chess::Move> moves);
    void Submit(std::stop_token stop) { batch_->Submit(size(), std::move(stop)); }
    absl::Status Await();
    void Clear() { keys_.clear(); }

    const Evaluation& result(int index) const { return results_[index]; }
    // The priors of a result before they were rounded to a byte.
    std::vector<float> ExactPriors(int index) const;

   private:
    Evaluator& evaluator_;
    std::unique_ptr<Batch> batch_;
    std::vector<uint64_t> keys_;
    std::vector<Evaluation> results_;
  };

  Evaluator(Backend& backend, Cache& cache, EvaluatorOptions options)
      : backend_(backend), cache_(cache), options_(options) {}

  const BackendTraits& traits() const { return backend_.traits(); }

  // Positions share an entry whatever their history, but for repetition and a coarse clock, and
  // as many earlier plies as the options ask for.
  uint64_t CacheKey(const chess::Game& game) const;
  const Cache& cache() const { return cache_; }

  // Empty requests for one search. They are kept for the next, as a device's buffers are dear.
  absl::StatusOr<std::span<Request>> Requests(int count, int capacity);

  // How many answers were not finite, and were replaced by neutral ones, since the last call.
  int TakeFaultCount() { return faults_.exchange(0); }

 private:
  Backend& backend_;
  Cache& cache_;
  EvaluatorOptions options_;
  std::vector<Request> requests_;
  int capacity_ = 0;
  std::atomic<int> faults_ = 0;
};

// Fills in what a backend needs to know about the game's present position.
void WriteQuery(const chess::Game& game, std::span<const chess::Move> moves,
                const InputFormat& format, HistoryFill fill, Query& query);

}  // namespace salvo
