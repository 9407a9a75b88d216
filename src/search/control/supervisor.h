// Runs a search against the clock, in the background.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>
#include <tuple>

#include "search/control/workers.h"
#include "search/result/report.h"
#include "search/search.h"

namespace salvo {

// Told, from the supervisor's thread, how a search goes.
class SearchListener {
 public:
  virtual ~SearchListener() = default;

  virtual void OnReport(const Report& report) = 0;
  // Instead of reports, for a position without a legal move.
  virtual void OnGameOver(bool checkmate) = 0;
  virtual void OnMemoryFull() {}
  virtual void OnError(const absl::Status& error) = 0;
  // Comes last, exactly once. Either move may be null.
  virtual void OnBestMove(chess::Move best, chess::Move ponder) = 0;
};

// Sees a search through in the background: starts its workers, watches the clock, reports progress
// and announces the move.
class Supervisor {
 public:
  // `threads` may be 0 for what suits the backend.
  Supervisor(const chess::Game& game, const Limits& limits, const SearchOptions& options,
             int threads, const Search::Resources& resources, SearchListener& listener);
  // Stops the search, and waits for its move and for the batches that were still in flight.
  ~Supervisor() { Stop(); }

  void Stop();
  void PonderHit();
  // Waits for the move, unless that needs a Stop or a PonderHit.
  void Wait();
  bool answered() const;

 private:
  void Run();
  absl::Status RunWorkers();
  void Nap();
  // Takes in what other threads have said, and looks at the clock.
  bool KeepsGoing();
  bool IsChoiceSafe(const Report& standing) const;
  void PaceBatches();
  void ReportIfChanged(const Report& standing);
  Report SendReport(bool final);
  bool MustHoldAnswer() const { return !stopped_ && (limits_.infinite || limits_.ponder); }

  Search search_;
  Evaluator& evaluator_;
  std::mt19937& random_;
  SearchListener& listener_;
  const int threads_;
  const Clock::time_point began_ = Clock::now();
  const std::optional<Milliseconds> budget_;

  // Only for the supervisor's own thread.
  std::optional<Clock::time_point> deadline_;
  bool may_answer_early_ = false;
  bool memory_was_full_;
  std::optional<Workers> workers_;
  std::tuple<chess::Move, int, int> last_reported_{};
  Clock::time_point last_report_time_ = began_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  Limits limits_;
  bool stopped_ = false;
  bool workers_ended_ = false;
  bool answered_ = false;

  std::jthread thread_;
};

}  // namespace salvo
