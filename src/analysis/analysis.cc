#include "analysis/analysis.h"

#include <deque>
#include <mutex>

#include "analysis/annotation.h"
#include "analysis/human_model.h"
#include "base/assert.h"
#include "base/status_macros.h"
#include "system/files.h"

namespace salvo {
namespace {

// Up to about 200 games are thus counted before the work starts, for a few megabytes.
constexpr int64_t kPositionsReadAhead = 1 << 14;
// A longer search of one of a few positions gets their share of all the memory and of the batches.
// A shorter one needs neither, and small batches suit it better.
constexpr int64_t kLongSearchNodes = 10'000;
// Reporting takes a lock, so a running search waits for this many new nodes.
constexpr int64_t kNodesPerProgress = 256;
// The seventy-five-move rule's 150 plies and the input planes' 8. No history before them matters.
constexpr size_t kHistoryPlies = 160;

chess::Game HistoryOf(const AnalysedGame& game, size_t ply) {
  const size_t first = ply - std::min(ply, kHistoryPlies);
  chess::Game history(game.positions[first]);
  for (size_t i = first; i < ply; ++i) chess::PlayOrPass(history, game.pgn.moves[i].move);
  return history;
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
    if (!options_.human.empty()) {
      // It has a few positions a game to evaluate, which need no device.
      ASSIGN_OR_RETURN(auto backend, loader({options_.human, "cpu", "", 1}, IgnoreNotice));
      human_.emplace(std::move(backend));
    }
    absl::Status status = options_.takes_turns() ? RunInTurn(loader) : RunTogether(loader);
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

  // Is run by a pool, or by an engine whose listener it is.
  class PositionJob : public SearchJob, public SearchListener {
   public:
    PositionJob(Analysis& analysis, OpenGame& open, size_t ply)
        : analysis_(analysis),
          open_(open),
          ply_(ply),
          study_(HistoryOf(open.game, ply),
                 ply < open.game.pgn.moves.size() ? open.game.pgn.moves[ply].move : chess::Move{},
                 analysis.options_.study) {}

    Next Continue(const Report* report) override {
      if (report) study_.Take(*report);
      if (const std::optional<Limits> limits = study_.NextSearch()) {
        const SearchOptions& options = analysis_.options_.engine.search;
        return Order{.game = &study_.history(),
                     .limits = *limits,
                     .options = &options,
                     .random = &random_,
                     .keeps_graph = true,
                     .lines = options.multi_pv};
      }
      RETURN_IF_ERROR(analysis_.Finish(open_, ply_, study_, counted_nodes_));
      return std::nullopt;
    }

    absl::Status RunOn(Engine& engine) {
      for (std::stop_token stop = analysis_.hooks_.stop; !stop.stop_requested();) {
        ASSIGN_OR_RETURN(const auto order, Continue(report_ ? &*report_ : nullptr));
        if (!order) return absl::OkStatus();
        report_.reset();
        engine.Go(*order->game, order->limits, *this);
        const std::stop_callback on_stop(stop, [&] { engine.search()->Stop(); });
        engine.search()->Wait();
        RETURN_IF_ERROR(fault_);
      }
      if (report_) Interrupt(*report_);
      return absl::CancelledError("interrupted");
    }

   private:
    void OnProgress(const Search& search) override { Count(search.progress().nodes); }
    void OnStop(const Search& search) override {
      Interrupt(MakeReport(search, search.options().multi_pv));
    }
    void OnReport(const Report& report) override { Count(report_.emplace(report).progress.nodes); }
    void OnError(const absl::Status& error) override { fault_ = error; }
    void OnGameOver(bool /*checkmate*/) override {}
    void OnBestMove(chess::Move /*best*/, chess::Move /*ponder*/) override {}

    // Only the first search counts, as it is not known how many will follow.
    void Count(int64_t nodes) {
      if (study_.has_verdict() || nodes - counted_nodes_ < kNodesPerProgress) return;
      const std::lock_guard lock(analysis_.mutex_);
      analysis_.CountRunningNodes(nodes - std::exchange(counted_nodes_, nodes));
    }

    // A value is of use however early its search ended, but half a comparison is not.
    void Interrupt(const Report& report) {
      if (!study_.has_verdict()) study_.Take(report);
      if (std::optional<Review>& review = study_.verdict().review) review->choices.clear();
      analysis_.Finish(open_, ply_, study_, counted_nodes_).IgnoreError();  // Run returns it.
    }

    Analysis& analysis_;
    OpenGame& open_;
    size_t ply_;
    PositionStudy study_;
    std::mt19937 random_;
    int64_t counted_nodes_ = 0;
    std::optional<Report> report_;  // The engine's latest.
    absl::Status fault_;
  };

  absl::Status RunTogether(const BackendLoader& loader) {
    SearchPool pool(loader, hooks_.notify, hooks_.stop);
    RETURN_IF_ERROR(pool.AddPlayer(options_.engine).status());
    const int64_t nodes = std::min<int64_t>(options_.study.nodes, UINT32_MAX);
    const bool has_few = progress_.has_read_all && nodes > kLongSearchNodes;
    return pool.Run(
        options_.parallelism, nodes * PositionStudy::kMostEffort, [this] { return NextJob(); },
        has_few ? static_cast<int>(progress_.positions_read) : INT32_MAX);
  }

  absl::Status RunInTurn(const BackendLoader& loader) {
    Engine engine(loader, hooks_.notify);
    RETURN_IF_ERROR(engine.Configure(options_.engine));
    const std::string& graph = options_.graph;
    ASSIGN_OR_RETURN(const bool continues, FindGraphFile(graph));
    if (continues) RETURN_IF_ERROR(engine.LoadGraph(graph));
    // Hours of search must not end in finding that they cannot be saved.
    if (!graph.empty()) RETURN_IF_ERROR(OutputFile().Open(graph));
    absl::Status status;
    for (std::unique_ptr<PositionJob> job; status.ok() && (job = NextJob());)
      status = job->RunOn(engine);
    if (graph.empty() || !engine.search()) return status;
    RETURN_IF_ERROR(engine.SaveGraph(graph));
    return status;
  }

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

  std::unique_ptr<PositionJob> NextJob() {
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

  absl::Status Finish(OpenGame& open, size_t ply, PositionStudy& study, int64_t counted_nodes) {
    const std::lock_guard lock(mutex_);
    SALVO_ASSERT(!open.judged[ply]);
    Verdict& verdict = study.verdict();
    if (human_ && verdict.review && !verdict.review->choices.empty())
      RETURN_IF_ERROR(human_->AddChances(study.history(), *verdict.review));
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
        progress_.positions_finished + static_cast<double>(running_nodes_) / options_.study.nodes;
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
  std::optional<HumanModel> human_;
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
