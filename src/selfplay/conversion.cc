#include "selfplay/conversion.h"

#include <mutex>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "base/hash.h"
#include "base/parallel.h"
#include "base/status_macros.h"
#include "chess/movegen.h"
#include "search/pool/search_pool.h"
#include "selfplay/game_recorder.h"
#include "system/files.h"

namespace salvo {
namespace {

// For White. It follows the marker in pawns, or as a mate such as M5, -M5 or #-5.
std::optional<double> CentipawnsAfter(const std::string& marker,
                                      const std::vector<chess::Annotation>& annotations) {
  for (const auto& [kind, text] : annotations) {
    const size_t at = kind == chess::Annotation::kComment ? text.find(marker) : std::string::npos;
    if (at == std::string::npos) continue;
    const size_t start = at + marker.size();
    const std::string value = text.substr(start, text.find_first_of(" ,]", start) - start);
    if (value.find_first_of("M#") != std::string::npos)
      return value.find('-') == std::string::npos ? 1e4 : -1e4;
    if (double pawns = 0; absl::SimpleAtod(value, &pawns) && std::isfinite(pawns))
      return 100 * pawns;
  }
  return std::nullopt;
}

// Walks the positions that a move was played from, or the only one of a game without moves.
class GameWalk {
 public:
  GameWalk(chess::PgnGame pgn, std::string path, const ConversionOptions& options)
      : pgn_(std::move(pgn)),
        path_(std::move(path)),
        game_(pgn_.start),
        recorder_(options.format, options.engine.evaluator.history_fill) {}

  bool done() const {
    return pgn_.moves.empty() ? ply_ > 0 || chess::LegalMoves(game_.position()).empty()
                              : ply_ == pgn_.moves.size();
  }
  const chess::PgnGame& pgn() const { return pgn_; }
  const chess::Game& game() const { return game_; }
  chess::Move played() const { return pgn_.moves.empty() ? chess::Move{} : pgn_.moves[ply_].move; }

  std::optional<Label> OwnLabel(Labels labels) const {
    if (played().is_null()) return std::nullopt;
    const int sign = game_.position().side_to_move() == chess::kWhite ? 1 : -1;
    if (labels == Labels::kMoves) {
      const std::optional<int> outcome = OutcomeOf(pgn_.result);
      if (!outcome) return std::nullopt;
      return Label{{{played(), 1}},
                   played(),
                   {static_cast<float>(sign * *outcome), *outcome == 0 ? 1.0f : 0}};
    }
    // TCEC gives the evaluation that led to a move, and Lichess that of the position after it.
    std::optional<double> score = CentipawnsAfter("wv=", pgn_.moves[ply_].annotations);
    if (!score)
      score =
          CentipawnsAfter("[%eval ", ply_ == 0 ? pgn_.preamble : pgn_.moves[ply_ - 1].annotations);
    if (!score) return std::nullopt;
    return Label{{{played(), 1}}, played(), EstimateOf(sign * *score)};
  }

  void Advance(std::optional<Label> label) {
    if (label) {
      // Only a search of our own has an estimate of the plies left.
      if (!label->root) label->best.m = static_cast<float>(pgn_.moves.size() - ply_);
      recorder_.Add(game_, *label, played());
    }
    if (!pgn_.moves.empty()) chess::PlayOrPass(game_, played());
    ++ply_;
  }

  // Returns the number of records.
  absl::StatusOr<size_t> Save() {
    const std::optional<int> outcome = OutcomeOf(pgn_.result);
    const std::vector<lczero::TrainingRecord>& records = recorder_.Finish(outcome, outcome ? &game_.position() : nullptr);
    if (!records.empty()) RETURN_IF_ERROR(WriteFile(path_, lczero::ToChunk(records)));
    return records.size();
  }

 private:
  chess::PgnGame pgn_;
  std::string path_;
  chess::Game game_;
  GameRecorder recorder_;
  size_t ply_ = 0;
};

class Conversion {
 public:
  Conversion(const ConversionOptions& options,
             const std::function<std::optional<chess::PgnGame>()>& next_game,
             const std::function<void(const ConversionCounts&)>& on_progress, const Notifier& notify)
      : options_(options), next_game_(next_game), on_progress_(on_progress), notify_(notify) {}

  absl::Status WithoutSearch(const std::stop_token& stop) {
    std::optional<UciTeacher> teacher;
    if (options_.labels == Labels::kEngine) {
      ASSIGN_OR_RETURN(teacher, UciTeacher::Start(options_.teacher));
    }
    while (std::optional<GameWalk> walk = NextWalk()) {
      if (teacher) teacher->NewGame(walk->pgn().chess960);
      while (!walk->done()) {
        if (stop.stop_requested()) return absl::CancelledError("interrupted");
        std::optional<Label> label = walk->OwnLabel(options_.labels);
        if (teacher) {
          ASSIGN_OR_RETURN(label, teacher->Judge(walk->game()));
        }
        walk->Advance(std::move(label));
      }
      RETURN_IF_ERROR(Save(*walk));
    }
    return absl::OkStatus();
  }

  absl::Status WithSearch(const BackendLoader& loader, const std::stop_token& stop) {
    SearchPool pool(loader, notify_, stop);
    RETURN_IF_ERROR(pool.AddPlayer(options_.engine).status());
    return pool.Run(0, options_.teacher.nodes, [this]() -> std::unique_ptr<SearchJob> {
      std::optional<GameWalk> walk = NextWalk();
      return walk ? std::make_unique<Job>(*this, *std::move(walk)) : nullptr;
    });
  }

 private:
  class Job : public SearchJob {
   public:
    Job(Conversion& conversion, GameWalk walk) : conversion_(conversion), walk_(std::move(walk)) {}

    Next Continue(const Report* report) override {
      const ConversionOptions& options = conversion_.options_;
      if (report)
        walk_.Advance(
            LabelOf(*report, walk_.played(), options.engine.evaluator.policy_temperature));
      if (walk_.done()) {
        RETURN_IF_ERROR(conversion_.Save(walk_));
        return std::nullopt;
      }
      Order order{&walk_.game(), {}, &options.engine.search, &random_};
      order.limits.nodes = options.teacher.nodes;
      return order;
    }

   private:
    Conversion& conversion_;
    GameWalk walk_;
    std::mt19937 random_;
  };

  std::optional<GameWalk> NextWalk() {
    const std::lock_guard lock(mutex_);
    while (std::optional<chess::PgnGame> pgn = next_game_()) {
      uint64_t hash = Mix(pgn->start.key() + OutcomeOf(pgn->result).value_or(2));
      for (const chess::PgnMove& next : pgn->moves)
        hash = Mix(hash + std::bit_cast<uint16_t>(next.move));
      const std::filesystem::path path =
          std::filesystem::path(options_.folder) / absl::StrFormat("game_%016x.gz", hash);
      if (begun_.insert(hash).second && !lczero::LastRecordOf(path)) {
        if (std::error_code ignored; std::filesystem::exists(path, ignored))
          notify_(path.string() + " is damaged, and is made again");
        return GameWalk(*std::move(pgn), path, options_);
      }
      ++counts_.present;
      on_progress_(counts_);
    }
    return std::nullopt;
  }

  absl::Status Save(GameWalk& walk) {
    ASSIGN_OR_RETURN(const size_t records, walk.Save());
    const std::lock_guard lock(mutex_);
    ++(records > 0 ? counts_.games : counts_.unlabelled);
    counts_.records += static_cast<int64_t>(records);
    on_progress_(counts_);
    return absl::OkStatus();
  }

  const ConversionOptions& options_;
  const std::function<std::optional<chess::PgnGame>()>& next_game_;
  const std::function<void(const ConversionCounts&)>& on_progress_;
  const Notifier& notify_;
  std::mutex mutex_;
  ConversionCounts counts_;
  absl::flat_hash_set<uint64_t> begun_;
};

}  // namespace

absl::Status ConvertGames(const ConversionOptions& options,
                          const std::function<std::optional<chess::PgnGame>()>& next_game,
                          const BackendLoader& loader, const Notifier& notify,
                          const std::function<void(const ConversionCounts&)>& on_progress,
                          const std::stop_token& stop) {
  RETURN_IF_ERROR(MakeFolder(options.folder));
  Conversion conversion(options, next_game, on_progress, notify);
  const absl::Status status = options.labels == Labels::kNetwork
                                  ? conversion.WithSearch(loader, stop)
                                  : InParallel(options.engine.backend.cores(), [&](int /*thread*/) {
                                      return conversion.WithoutSearch(stop);
                                    });
  // Ctrl-C reaches the engines too.
  return !status.ok() && stop.stop_requested()
             ? absl::CancelledError("interrupted; the same command resumes")
             : status;
}

}  // namespace salvo
