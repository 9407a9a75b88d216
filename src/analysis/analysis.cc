#include "analysis/analysis.h"

#include <deque>
#include <mutex>

#include "analysis/annotation.h"
#include "base/assert.h"
#include "base/status_macros.h"
#include "search/result/score.h"

namespace salvo {
namespace {

// Up to about 200 games are thus counted before the work starts, for a few megabytes.
constexpr int64_t kPositionsReadAhead = 1 << 14;
// A longer search of one of a few positions gets their share of all the memory and of the batches.
// A shorter one needs neither, and small batches suit it better.
constexpr int64_t kLongSearchNodes = 10'000;
// Reporting takes a lock, so a running search waits for this many new nodes.
constexpr int64_t kNodesPerProgress = 256;
// The end of a longer line rests on very few visits.
constexpr size_t kMaxLinePlies = 12;
// The seventy-five-move rule's 150 plies and the input planes' 8. No history before them matters.
constexpr size_t kHistoryPlies = 160;

chess::Game HistoryOf(const AnalysedGame& game, size_t ply) {
  const size_t first = ply - std::min(ply, kHistoryPlies);
  chess::Game history(game.positions[first]);
  for (size_t i = first; i < ply; ++i) chess::PlayOrPass(history, game.pgn.moves[i].move);
  return history;
}

// Without a report, the game is over.
Verdict VerdictOf(const chess::Game& history, const Report* report) {
  Verdict verdict;
  Proof proof = Proof::Of(history.ending());
  Value value = proof.value();
  if (report) {
    const MoveReport& best = report->moves[0];
    value = best.has_value ? best.edge.value : report->root.value;
    proof = best.edge.proof;
    verdict.line = best.line;
    verdict.line.resize(std::min(best.line.size(), kMaxLinePlies));
    verdict.nodes = report->progress.nodes;
  }
  const int sign = history.position().side_to_move() == chess::kWhite ? 1 : -1;
  verdict.value = Value(static_cast<float>(sign) * value.q(), value.d(), value.m());
  verdict.centipawns =
      Centipawns(verdict.value, ScoreType::kWdlMu, report && report->network.has_wdl, 0);
  if (proof.is_mate()) verdict.mate = sign * proof.moves_to_mate();
  return verdict;
}

// The games between being read and being handed on. Their positions are started in order, and
// finish in any.
class Analysis {
 public:
  Analysis(games::GameFiles& files, const AnalysisOptions& options, const AnalysisHooks& hooks)
      : files_(files), options_(options), hooks_(hooks) {}

  absl::Status Run(const BackendLoader& loader) {
    ReadAhead();
    if (games_.empty()) return absl::OkStatus();
    SearchPool pool(loader, hooks_.notify, hooks_.stop);
    RETURN_IF_ERROR(pool.AddPlayer(options_.engine).status());
    const bool has_few = progress_.has_read_all && options_.nodes > kLongSearchNodes;
    absl::Status status = pool.Run(
        options_.parallelism, options_.nodes, [this] { return NextJob(); },
        has_few ? static_cast<int>(progress_.positions_read) : INT32_MAX);
    SALVO_ASSERT(!status.ok() || games_.empty());
    for (OpenGame& open : games_) {
      open.game.verdicts.resize(open.judged_from_start);
      if (open.judged_from_start == 0 || !HandOn(open.game).ok()) break;
    }
    hooks_.on_progress(progress_);
    return handed_on_.ok() ? status : handed_on_;
  }

 private:
  struct OpenGame {
    AnalysedGame game;
    std::vector<bool> judged = std::vector<bool>(game.positions.size());
    size_t judged_from_start = 0;  // How many positions have a verdict, before one has none.
  };

  class PositionJob : public SearchJob {
   public:
    PositionJob(Analysis& analysis, OpenGame& open, size_t ply)
        : analysis_(analysis), open_(open), ply_(ply), history_(HistoryOf(open.game, ply)) {}

    Next Continue(const Report* report) override {
      if (report || chess::LegalMoves(history_.position()).empty()) {
        RETURN_IF_ERROR(analysis_.Finish(open_, ply_, VerdictOf(history_, report), counted_nodes_));
        return std::nullopt;
      }
      Order order{&history_, {}, &analysis_.options_.engine.search, &random_};
      order.limits.nodes = analysis_.options_.nodes;
      order.lines = 1;
      return order;
    }

    void OnProgress(const Search& search) override {
      const int64_t nodes = search.progress().nodes;
      if (nodes - counted_nodes_ < kNodesPerProgress) return;
      const std::lock_guard lock(analysis_.mutex_);
      analysis_.CountRunningNodes(nodes - std::exchange(counted_nodes_, nodes));
    }

    void OnStop(const Search& search) override {
      const Report report = MakeReport(search, /*lines=*/1);
      Continue(&report).IgnoreError();  // Run returns it.
    }

   private:
    Analysis& analysis_;
    OpenGame& open_;
    size_t ply_;
    chess::Game history_;
    std::mt19937 random_;
    int64_t counted_nodes_ = 0;
  };

  void ReadAhead() {
    while (!progress_.has_read_all && progress_.positions_read - started_ < kPositionsReadAhead) {
      std::optional<chess::PgnGame> game = files_.Next();
      progress_.has_read_all = !game;
      if (!game) break;
      games_.push_back({AnalysedGame(*std::move(game))});
      ++progress_.games_read;
      progress_.positions_read += std::ssize(games_.back().game.positions);
      share_read_ = files_.share_read();
    }
  }

  std::unique_ptr<SearchJob> NextJob() {
    const std::lock_guard lock(mutex_);
    ReadAhead();
    if (next_game_ == games_.size()) return nullptr;
    auto job = std::make_unique<PositionJob>(*this, games_[next_game_], next_ply_);
    ++started_;
    if (++next_ply_ == games_[next_game_].judged.size()) {
      next_ply_ = 0;
      ++next_game_;
    }
    return job;
  }

  absl::Status Finish(OpenGame& open, size_t ply, Verdict verdict, int64_t counted_nodes) {
    const std::lock_guard lock(mutex_);
    SALVO_ASSERT(!open.judged[ply]);
    progress_.nodes += verdict.nodes;
    ++progress_.positions_finished;
    open.game.verdicts[ply] = std::move(verdict);
    open.judged[ply] = true;
    while (open.judged_from_start < open.judged.size() && open.judged[open.judged_from_start]) {
      ++open.judged_from_start;
    }
    while (!games_.empty() && games_[0].judged_from_start == games_[0].judged.size()) {
      RETURN_IF_ERROR(HandOn(games_[0].game));
      games_.pop_front();
      --next_game_;
    }
    CountRunningNodes(-counted_nodes);
    return absl::OkStatus();
  }

  absl::Status HandOn(AnalysedGame& game) {
    RETURN_IF_ERROR(handed_on_);
    RemoveOldAnalysis(game);
    handed_on_ = hooks_.on_game(game);
    if (handed_on_.ok() && game.is_finished()) ++progress_.games_finished;
    return handed_on_;
  }

  // Tells the user, too.
  void CountRunningNodes(int64_t change) {
    running_nodes_ += change;
    progress_.nodes += change;
    const double positions =
        progress_.positions_finished + static_cast<double>(running_nodes_) / options_.nodes;
    const double share_read = progress_.has_read_all ? 1 : share_read_;
    // The estimate of the input's size may grow, and yet progress should not go back.
    if (share_read >= 0) {
      progress_.share_done =
          std::max(progress_.share_done, share_read * positions / progress_.positions_read);
    }
    hooks_.on_progress(progress_);
  }

  games::GameFiles& files_;
  const AnalysisOptions& options_;
  const AnalysisHooks& hooks_;

  std::mutex mutex_;  // Guards the files, the hooks and all that follows.
  std::deque<OpenGame> games_;
  size_t next_game_ = 0;  // In `games_`.
  size_t next_ply_ = 0;
  int64_t started_ = 0;  // Positions.
  int64_t running_nodes_ = 0;
  double share_read_ = -1;
  AnalysisProgress progress_;
  absl::Status handed_on_;
};

}  // namespace

absl::Status Analyse(games::GameFiles& files, const AnalysisOptions& options,
                     const BackendLoader& loader, const AnalysisHooks& hooks) {
  absl::Status status = Analysis(files, options, hooks).Run(loader);
  if (!status.ok() && !files.status().ok()) hooks.notify(std::string(files.status().message()));
  return status.ok() ? files.status() : status;
}

}  // namespace salvo
