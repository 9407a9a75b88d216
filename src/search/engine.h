// A whole engine behind one interface: what lasts from one search to the next (the backend, the
// cache, the graph and the tablebases), and the search that is under way. Engines share nothing.
#pragma once

#include <memory>
#include <optional>
#include <random>
#include <thread>

#include "search/control/supervisor.h"
#include "search/graph/graph_file.h"
#include "search/options/engine_options.h"

namespace salvo {

// The bytes that `EngineOptions::ram_limit_mb` leaves for the graph and the cache.
size_t MemoryBudget(int ram_limit_mb);

class Engine {
 public:
  Engine(BackendLoader loader, Notifier notify)
      : loader_(std::move(loader)), notify_(std::move(notify)) {}

  // Stops any search, then loads, resizes or clears only what depends on the options that changed.
  // If the backend cannot be loaded, one with a network that the user named earlier stays in use.
  // Otherwise there is none. The same request gives the same error until NewGame or Retry.
  absl::Status Configure(const EngineOptions& asked);
  void Retry() { failed_.reset(); }
  // Ends any search, and forgets all that was found.
  void NewGame();
  // The same, but keeps the cache.
  void ForgetGraph();

  // A running search goes on.
  absl::Status SaveGraph(const std::string& path);
  // Ends any search, and replaces the graph. A file that is refused changes nothing.
  absl::Status LoadGraph(const std::string& path);

  // Without a backend, the listener gets the null move. It must outlive the search.
  void Go(const chess::Game& game, Limits limits, SearchListener& listener);

  // Null before Configure, and after one that left none.
  const Backend* backend() const { return backend_.get(); }
  // What it was loaded from.
  const BackendRequest& loaded() const { return loaded_; }
  // The latest search, or null.
  Supervisor* search() { return search_.get(); }
  bool searching() const { return search_ && !search_->answered(); }
  // Returns once any search has given its move.
  void StopSearch();

 private:
  struct Failure {
    BackendRequest request;
    absl::Status status;
  };

  // Also waits for its last batches.
  void EndSearch() { search_.reset(); }
  absl::Status Load(const BackendRequest& request);
  absl::Status Allocate();
  int LargestBatch() const;
  GraphOrigin Origin() const;

  BackendLoader loader_;
  Notifier notify_;
  EngineOptions options_;
  BackendRequest loaded_;
  std::string network_;  // What tells the loaded one from others, wherever its file has gone since.
  std::optional<Failure> failed_;
  std::unique_ptr<Backend> backend_;
  Cache cache_;
  std::optional<Evaluator> evaluator_;
  std::unique_ptr<NodeStore> store_;
  std::jthread janitor_;  // Frees a forgotten graph, which can take a second.
  std::unique_ptr<chess::Tablebases> tablebases_;
  std::mt19937 random_{std::random_device()()};
  std::unique_ptr<Supervisor> search_;
};

}  // namespace salvo
