#include "search/control/supervisor.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "search/control/time_budget.h"

namespace salvo {
namespace {

using namespace std::chrono_literals;
using Seconds = std::chrono::duration<double>;

// Often enough to move early without wasting time, and seldom enough to cost nothing.
constexpr auto kLookInterval = 5ms;
// A GUI's counters would otherwise seem to have stopped.
constexpr auto kLongestSilence = 1s;

}  // namespace

Supervisor::Supervisor(const chess::Game& game, const Limits& limits, const SearchOptions& options,
                       int threads, const Search::Resources& resources, SearchListener& listener)
    : search_(game, limits, options, resources),
      evaluator_(resources.evaluator),
      random_(resources.random),
      listener_(listener),
      threads_(threads > 0 ? threads : evaluator_.traits().threads),
      budget_(TimeBudget(limits, game.position(), options)),
      memory_was_full_(resources.store.full()),
      limits_(limits),
      thread_(&Supervisor::Run, this) {}

void Supervisor::Stop() {
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  changed_.notify_all();
}

void Supervisor::PonderHit() {
  const std::lock_guard lock(mutex_);
  if (!limits_.ponder) return;
  limits_.ponder = false;
  limits_.start = Clock::now();
  changed_.notify_all();
}

void Supervisor::Wait() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return answered_ || MustHoldAnswer(); });
}

bool Supervisor::answered() const {
  const std::lock_guard lock(mutex_);
  return answered_;
}

void Supervisor::Run() {
  const chess::Position& position = search_.root().game.position();
  const chess::LegalMoves legal(position);
  std::vector<chess::Move> line;
  if (legal.empty()) {
    listener_.OnGameOver(position.InCheck());
  } else if (const absl::Status started =
                 search_.Start(threads_ * evaluator_.traits().batches_in_flight);
             !started.ok()) {
    listener_.OnError(started);
    line = {limits_.search_moves.empty() ? legal[0] : limits_.search_moves[0]};
  } else {
    if (const absl::Status status = RunWorkers(); !status.ok()) listener_.OnError(status);
    if (const int faults = evaluator_.TakeFaultCount()) {
      listener_.OnError(absl::InternalError(absl::StrCat("the network's output was not finite for ",
                                                         faults, " positions, taken as even")));
    }
    line = SendReport(/*final=*/true).moves[0].line;
  }
  line.resize(2, chess::Move{});

  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return !MustHoldAnswer(); });
  // Under the lock, so that whoever has heard the move also finds the search answered.
  listener_.OnBestMove(line[0], line[1]);
  answered_ = true;
  changed_.notify_all();
  lock.unlock();
  workers_.reset();
}

absl::Status Supervisor::RunWorkers() {
  if (search_.done() || !KeepsGoing() || IsChoiceSafe(MakeReport(search_, 0))) return {};
  PaceBatches();
  workers_.emplace(search_, threads_, evaluator_.traits().batches_in_flight, [this] {
    const std::lock_guard lock(mutex_);
    workers_ended_ = true;
    changed_.notify_all();
  });
  for (Nap(); KeepsGoing(); Nap()) {
    const Report standing = MakeReport(search_, 0);
    if (IsChoiceSafe(standing)) break;
    PaceBatches();
    ReportIfChanged(standing);
    if (search_.store().full() && !std::exchange(memory_was_full_, true)) listener_.OnMemoryFull();
  }
  if (const std::lock_guard lock(mutex_); !workers_ended_) {
    // A device cannot abandon a batch, and the move must not wait for it.
    workers_->RequestStop();
    return absl::OkStatus();
  }
  return workers_->Stop();
}

void Supervisor::Nap() {
  const Clock::time_point next_look = Clock::now() + kLookInterval;
  std::unique_lock lock(mutex_);
  changed_.wait_until(lock, std::min(next_look, deadline_.value_or(next_look)),
                      [this] { return stopped_ || workers_ended_; });
}

bool Supervisor::KeepsGoing() {
  const std::lock_guard lock(mutex_);
  if (budget_ && !limits_.ponder) deadline_ = limits_.start + *budget_;
  may_answer_early_ = !limits_.ponder && MayAnswerEarly(limits_, search_.options());
  return !stopped_ && !workers_ended_ && (!deadline_ || Clock::now() < *deadline_);
}

// Smart pruning: whether no other move can catch up in the time that is left.
bool Supervisor::IsChoiceSafe(const Report& standing) const {
  if (!may_answer_early_) return false;
  const std::vector<MoveReport>& moves = standing.moves;
  if (moves.size() < 2 || !moves[1].allowed) return true;
  if (!deadline_ || standing.progress.batches < search_.options().smart_pruning_minimum_batches) {
    return false;
  }
  // Neither visits kept from the last move nor a first guess at the speed may end a search at once.
  const Clock::time_point now = Clock::now();
  if (now - began_ < *budget_ / 4) return false;
  const double visits_to_come = static_cast<double>(standing.progress.new_nodes) *
                                (Seconds(*deadline_ - now) / Seconds(now - began_));
  const double lead = static_cast<double>(moves[0].edge.visits) - moves[1].edge.visits;
  return lead > visits_to_come / search_.options().smart_pruning_factor;
}

// A batch that the deadline cuts short is wasted.
void Supervisor::PaceBatches() {
  const Clock::time_point now = Clock::now();
  if (const double limit = search_.options().nodes_per_second_limit; limit > 0) {
    search_.PauseAt(1 + static_cast<int64_t>(limit * Seconds(now - began_).count()));
  }
  if (!deadline_) return;
  const double evaluations_to_come = static_cast<double>(search_.progress().evaluations) *
                                     (Seconds(*deadline_ - now) / Seconds(now - began_ + 1ms));
  const double batches = 2.0 * threads_ * evaluator_.traits().batches_in_flight;
  search_.LimitBatchSize(static_cast<int>(
      std::clamp<double>(evaluations_to_come / batches, evaluator_.traits().cheap_batch, 1e6)));
}

void Supervisor::ReportIfChanged(const Report& standing) {
  const std::tuple headline(standing.moves[0].edge.move, standing.progress.depth,
                            standing.progress.max_depth);
  if (headline == last_reported_ && Clock::now() - last_report_time_ < kLongestSilence) return;
  last_reported_ = headline;
  last_report_time_ = Clock::now();
  SendReport(/*final=*/false);
}

Report Supervisor::SendReport(bool final) {
  const SearchOptions& options = search_.options();
  Report report = MakeReport(search_, options.multi_pv, final ? &random_ : nullptr);
  report.elapsed = Clock::now() - began_;
  report.with_move_stats = options.live_move_stats || (final && options.move_stats);
  listener_.OnReport(report);
  return report;
}

}  // namespace salvo
