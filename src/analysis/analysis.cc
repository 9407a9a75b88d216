#include "analysis/analysis.h"

#include <mutex>

#include "search/result/score.h"

namespace salvo {
namespace {

class PositionJob : public SearchJob {
 public:
  PositionJob(AnalysedGame& game, size_t ply, const SearchOptions& options, int64_t nodes,
              std::function<void()> on_verdict)
      : verdict_(game.verdicts[ply]),
        line_(HistoryOf(game, ply)),
        options_(options),
        nodes_(nodes),
        on_verdict_(std::move(on_verdict)) {}

  Next Continue(const Report* report) override {
    if (!report && !chess::LegalMoves(line_.position()).empty()) {
      Order order{&line_, {}, &options_, &random_};
      order.limits.nodes = nodes_;
      order.lines = 1;
      return order;
    }
    Proof proof = Proof::Of(line_.ending());
    Value value = proof.value();
    if (report) {
      const MoveReport& best = report->moves[0];
      value = best.has_value ? best.edge.value : report->root.value;
      proof = best.edge.proof;
      verdict_.line.assign(best.line.begin(),
                           best.line.begin() + std::min<ptrdiff_t>(std::ssize(best.line), 12));
      verdict_.nodes = report->progress.nodes;
    }
    const int sign = line_.position().side_to_move() == chess::kWhite ? 1 : -1;
    verdict_.value = Value(static_cast<float>(sign) * value.q(), value.d(), value.m());
    verdict_.centipawns =
        Centipawns(verdict_.value, ScoreType::kWdlMu, report && report->network.has_wdl, 0);
    if (proof.is_mate()) verdict_.mate = sign * proof.moves_to_mate();
    on_verdict_();
    return std::nullopt;
  }

 private:
  // No repetition or input plane reaches further back.
  static chess::Game HistoryOf(const AnalysedGame& game, size_t ply) {
    const size_t first = ply - std::min<size_t>(ply, 160);
    chess::Game line(game.positions[first]);
    for (size_t i = first; i < ply; ++i) chess::PlayOrPass(line, game.pgn.moves[i].move);
    return line;
  }

  Verdict& verdict_;
  chess::Game line_;
  const SearchOptions& options_;
  int64_t nodes_;
  std::function<void()> on_verdict_;
  std::mt19937 random_;
};

}  // namespace

absl::Status Analyse(std::vector<AnalysedGame>& games, SearchPool& pool,
                     const SearchOptions& options, int64_t nodes, int parallelism,
                     const std::function<void(size_t game)>& on_verdict) {
  std::mutex mutex;
  size_t game = 0;
  size_t ply = 0;
  return pool.Run(parallelism, nodes, [&]() -> std::unique_ptr<SearchJob> {
    if (game == games.size()) return nullptr;
    auto job = std::make_unique<PositionJob>(games[game], ply, options, nodes, [&, index = game] {
      const std::lock_guard lock(mutex);
      on_verdict(index);
    });
    if (++ply == games[game].verdicts.size()) {
      ply = 0;
      ++game;
    }
    return job;
  });
}

}  // namespace salvo
