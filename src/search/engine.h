#pragma once

#include <memory>
#include <optional>

#include "neural/backend_loader.h"
#include "neural/evaluator.h"
#include "search/control/supervisor.h"
#include "search/options/engine_options.h"

namespace salvo {

// The bytes that such a limit leaves for them.
size_t MemoryBudget(int ram_limit_mb);

// What lasts from one search to the next: the backend, the cache and the graph.
class Engine {
 public:
  Engine(BackendLoader loader, Notifier notify)
      : loader_(std::move(loader)), notify_(std::move(notify)) {}

  // Stops any search, then loads and resizes whatever the options have changed. After an error the
  // engine plays on with the backend that it had, or else with `trivial`. The same request is not
  // tried again before NewGame or Retry.
  absl::Status Configure(const EngineOptions& options);
  void Retry() { attempted_.reset(); }
  // Ends any search, and forgets all that was found.
  void NewGame();
  // The same, but keeps the cache.
  void ForgetGraph();

  // Configure must have been called. The listener must outlive the search.
  void Go(const chess::Game& game, Limits limits, SearchListener& listener);
  // Null before Configure.
  const Backend* backend() const { return backend_.get(); }
  // The latest search, or null.
  Supervisor* search() { return search_.get(); }
  bool searching() const { return search_ && !search_->answered(); }
  // Returns once any search has given its move.
  void StopSearch();

 private:
  // Also waits for its last batches.
  void EndSearch() { search_.reset(); }
  absl::Status SwitchBackend(const BackendRequest& request, const Notifier& notify);
  absl::Status Allocate();

  BackendLoader loader_;
  Notifier notify_;
  EngineOptions options_;
  std::optional<BackendRequest> attempted_;
  std::optional<BackendRequest> loaded_;

  std::unique_ptr<Backend> backend_;
  Cache cache_;
  std::unique_ptr<Evaluator> evaluator_;
  size_t graph_bytes_ = 0;
  std::unique_ptr<NodeStore> store_;
  std::jthread janitor_;  // Frees a forgotten graph.
  std::unique_ptr<chess::Tablebases> tablebases_;
  std::mt19937 random_{std::random_device()()};
  std::unique_ptr<Supervisor> search_;
};

}  // namespace salvo
