#include "selfplay/tournament.h"

#include <mutex>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "chess/pgn_reader.h"
#include "selfplay/openings.h"
#include "system/files.h"

namespace salvo {
namespace {

// Marks a game in which no move was searched fully, so that its training file is not missed.
constexpr const char* kRecordsTag = "TrainingRecords";

class Tournament {
 public:
  Tournament(const SelfPlayOptions& options, const BackendLoader& loader, Cluster& cluster,
             const TournamentListener& listener, Standings& standings)
      : options_(options),
        cluster_(cluster),
        listener_(listener),
        standings_(standings),
        pool_(loader, cluster.leads() ? listener.notify : IgnoreNotice, stop_.get_token()),
        next_(cluster.rank()) {}

  absl::Status Play() {
    if (options_.sprt) {
      if (cluster_.size() > 1) return absl::InvalidArgumentError("--sprt runs on one rank only");
      SALVO_ASSERT(options_.mirror_openings);
      standings_.sprt.emplace(*options_.sprt);
    }
    const std::stop_callback pass_on(listener_.stop, [this] { stop_.request_stop(); });
    int64_t nodes = 0;
    for (int side = 0; side < 4; ++side) {
      const SideOptions& options = options_.sides[side / 2][side % 2];
      const int64_t limit = options.visits >= 0 ? options.visits : options.playouts;
      if (limit < 0 && options.move_time_ms < 0)
        return absl::InvalidArgumentError("name a limit with --visits, --playouts or --movetime");
      if (options.visits >= 0 && options.playouts >= 0)
        return absl::InvalidArgumentError("name either --visits or --playouts, not both");
      if (options.simulated.is_on() && options.move_time_ms < 0)
        return absl::InvalidArgumentError("a simulated clock needs --movetime");
      if (options.engine.syzygy_path != options_.sides[0][0].engine.syzygy_path)
        return absl::InvalidArgumentError("all sides must have the same --syzygy-paths");
      nodes = std::max(nodes, limit < 0 ? INT64_MAX : limit * (options.reuse_tree ? 8 : 1));
      ASSIGN_OR_RETURN(setting_.players[side / 2][side % 2],
                       pool_.AddPlayer(options.engine, options.simulated));
    }
    if (!options_.folder.empty()) RETURN_IF_ERROR(MakeFolder(options_.folder));
    absl::Status status = pool_.Run(options_.parallelism, nodes, [this] { return NextGame(); });
    if (!status.ok() && !absl::IsCancelled(status)) return status;
    if (HasVerdict()) status = absl::OkStatus();
    standings_.SumOver(cluster_);
    cluster_.Sum({&found_, 1});
    if (without_pgn_ > 1)
      listener_.notify(absl::StrFormat("%d games have records but no PGN", without_pgn_));
    if (found_ > 0 && cluster_.leads())
      listener_.notify(
          absl::StrFormat("%.0f of the games were in %s already", found_, options_.folder));
    return cluster_.Any(!status.ok())
               ? absl::CancelledError("interrupted; unfinished games are dropped")
               : status;
  }

 private:
  std::string PathOf(int64_t game, const char* ending) const {
    return (std::filesystem::path(options_.folder) / absl::StrFormat("game_%06d.%s", game, ending))
        .string();
  }

  int64_t GameCount() const {
    if (options_.games == SelfPlayOptions::kBookOnce)
      return std::ssize(options_.openings) * (options_.mirror_openings ? 2 : 1);
    return options_.games < 0 ? INT64_MAX : options_.games;
  }

  bool HasVerdict() const {
    return standings_.sprt && standings_.sprt->verdict() != Sprt::Verdict::kUndecided;
  }

  // The outcome is for White.
  void Count(int64_t number, int outcome) {
    const chess::Color first = ColorOfFirstPlayer(number);
    standings_.Add(first, outcome);
    if (standings_.sprt) standings_.sprt->Add(number, first == chess::kWhite ? outcome : -outcome);
    if (HasVerdict()) stop_.request_stop();
  }

  std::unique_ptr<SearchJob> NextGame() {
    while (next_ < GameCount() && !(options_.sprt && stop_.stop_requested())) {
      const int64_t number = std::exchange(next_, next_ + cluster_.size());
      const std::optional<int> outcome = options_.writes_pgn ? SavedOutcome(number) : std::nullopt;
      if (!outcome) return std::make_unique<SelfPlayGame>(setting_, number, openings_.For(number));
      const std::lock_guard lock(mutex_);
      Count(number, *outcome);
      ++found_;
    }
    return nullptr;
  }

  // Nothing unless the file holds the game to its result.
  std::optional<chess::PgnGame> SavedPgn(int64_t number) const {
    const std::string text = lczero::ReadInflated(PathOf(number, "pgn"), 1 << 22).value_or("");
    std::istringstream in(text);
    const auto game = chess::PgnReader(in).Next();
    const bool whole = game && game->ok() && OutcomeOf((*game)->result) &&
                       absl::EndsWith(absl::StripTrailingAsciiWhitespace(text), (*game)->result);
    return whole ? std::optional(**game) : std::nullopt;
  }

  // Nothing if the game is still to be played, or to be played again.
  std::optional<int> SavedOutcome(int64_t number) {
    const std::optional<lczero::TrainingRecord> record = lczero::LastRecordOf(PathOf(number, "gz"));
    const std::optional<chess::PgnGame> pgn = SavedPgn(number);
    const auto exists = [&](const char* ending) {
      std::error_code ignored;
      return std::filesystem::exists(PathOf(number, ending), ignored);
    };
    const std::lock_guard lock(mutex_);
    if (record) {
      // A kill may come between a game's two files, and lc0 writes only the records.
      if (!pgn && without_pgn_++ == 0)
        listener_.notify(PathOf(number, "pgn") + " is missing or damaged; its records are kept");
      return OutcomeForWhite(*record);
    }
    if (pgn && (!options_.writes_records || pgn->Tag(kRecordsTag) == "0"))
      return OutcomeOf(pgn->result);
    if (pgn || exists("gz") || exists("pgn")) {
      listener_.notify(PathOf(number, pgn || exists("gz") ? "gz" : "pgn") +
                       " is missing or damaged, so the game is played again");
    }
    return std::nullopt;
  }

  absl::Status Save(FinishedGame game, std::span<const lczero::TrainingRecord> records) {
    if (records.empty() && options_.writes_records) game.pgn.tags.emplace_back(kRecordsTag, "0");
    if (!records.empty())
      RETURN_IF_ERROR(
          WriteFile(game.training_file = PathOf(game.number, "gz"), lczero::ToChunk(records)));
    if (options_.writes_pgn)
      RETURN_IF_ERROR(WriteFile(PathOf(game.number, "pgn"), chess::ToPgn(game.pgn)));
    const std::lock_guard lock(mutex_);
    Count(game.number, *OutcomeOf(game.pgn.result));
    standings_.nodes += static_cast<double>(game.nodes);
    standings_.moves += static_cast<double>(game.pgn.moves.size() - game.opening_plies);
    listener_.on_game(game, standings_);
    return absl::OkStatus();
  }

  const SelfPlayOptions& options_;
  Cluster& cluster_;
  const TournamentListener& listener_;
  std::mutex mutex_;  // Guards the listener and the standings.
  Standings& standings_;
  std::stop_source stop_;  // For an interrupt, or a verdict.
  SearchPool pool_;
  const Openings openings_{options_};
  int64_t next_;
  double found_ = 0;
  int64_t without_pgn_ = 0;
  SelfPlayGame::Setting setting_{
      options_,
      pool_,
      {},
      [this](int64_t number, const chess::Game& game, const Report& report) {
        const std::lock_guard lock(mutex_);
        listener_.on_move(number, game, report);
      },
      std::bind_front(&Tournament::Save, this)};
};

}  // namespace

absl::Status PlayTournament(const SelfPlayOptions& options, const BackendLoader& loader,
                            Cluster& cluster, const TournamentListener& listener,
                            Standings& standings) {
  return Tournament(options, loader, cluster, listener, standings).Play();
}

}  // namespace salvo
