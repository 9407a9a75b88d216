#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include "search/engine.h"
#include "search/pool/simulated_device.h"
#include "search/result/report.h"

namespace salvo {

// A run of searches, such as a game. Jobs are called from several threads, but each from one.
class SearchJob {
 public:
  // What it points to must last until the report. The position must have a legal move.
  struct Order {
    const chess::Game* game;
    Limits limits;  // Of those of time, only `move_time` counts.
    const SearchOptions* options;
    std::mt19937* random;
    int player = 0;
    int graph = 0;  // Which of the job's two. Only one player may use each.
    bool keeps_graph = false;
    int lines = 0;  // For the report.
  };
  using Next = absl::StatusOr<std::optional<Order>>;

  virtual ~SearchJob() = default;

  // Takes the report of the last order, or null at first. Nothing ends the job.
  virtual Next Continue(const Report* report) = 0;
  // Called after each minibatch of the running search.
  virtual void OnProgress(const Search& /*search*/) {}
  // Called instead of Continue if the pool is stopped, with the search as far as it has come.
  virtual void OnStop(const Search& /*search*/) {}
};

// Runs many searches on a few threads, so that their leaves fill batches together.
class SearchPool {
 public:
  // Called from one thread at a time. Null once there are no more.
  using JobSource = std::function<std::unique_ptr<SearchJob>()>;

  SearchPool(BackendLoader loader, Notifier notify, std::stop_token stop = {})
      : loader_(std::move(loader)), notify_(std::move(notify)), stop_(std::move(stop)) {}

  // Returns the player's number. Players that are alike share one, and a backend is loaded once.
  // The first player's threads, memory limit and tablebases hold for all.
  // With a simulated device, its move times are on that clock, and its cache is its own.
  absl::StatusOr<int> AddPlayer(const EngineOptions& options,
                                const SimulatedDevice& simulated = {});
  const BackendTraits& traits(int player) const { return players_[player].backend->traits(); }
  const chess::Tablebases* tablebases() const { return tablebases_.get(); }

  // Keeps that many jobs going, or with 0 enough to fill the batches. No search should need more
  // than `nodes`. If there are known to be few jobs, `most_jobs` gives them all of the memory and
  // of the batches. A stop drops the unfinished jobs, and gives Cancelled.
  absl::Status Run(int parallelism, int64_t nodes, const JobSource& source,
                   int most_jobs = INT32_MAX);

 private:
  class Worker;

  struct Player {
    EngineOptions options;
    std::shared_ptr<Backend> backend;
    Cache cache;
    SimulatedDevice simulated;
  };

  BackendLoader loader_;
  Notifier notify_;
  std::stop_token stop_;
  std::deque<Player> players_;
  std::unique_ptr<chess::Tablebases> tablebases_;
};

}  // namespace salvo
