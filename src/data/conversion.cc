#include "data/conversion.h"

#include <bit>

#include "absl/strings/str_format.h"
#include "base/hash.h"
#include "base/parallel.h"
#include "base/status_macros.h"
#include "data/game_walk.h"
#include "search/pool/search_pool.h"

namespace salvo {
namespace {

std::string FileNameOf(const chess::PgnGame& game) {
  uint64_t hash = Mix(game.start.key() + OutcomeOf(game.result).value_or(2));
  for (const chess::PgnMove& next : game.moves)
    hash = Mix(hash + std::bit_cast<uint16_t>(next.move));
  return absl::StrFormat("game_%016x.gz", hash);
}

struct Conversion {
  std::optional<GameWalk> NextWalk() const {
    while (std::optional<chess::PgnGame> game = games.Next()) {
      if (folder.Claim(FileNameOf(*game)))
        return GameWalk(*std::move(game), games.filter(), options.format,
                        options.engine.evaluator.history_fill);
    }
    return std::nullopt;
  }

  absl::Status Save(GameWalk& walk) const {
    return folder.Save(FileNameOf(walk.pgn()), walk.Finish());
  }

  ChosenGames& games;
  const LabelOptions& options;
  RecordFolder& folder;
};

absl::Status ConvertWithoutSearch(const Conversion& conversion, const std::stop_token& stop) {
  const Labels labels = conversion.options.labels;
  std::optional<UciTeacher> teacher;
  if (labels == Labels::kEngine) {
    ASSIGN_OR_RETURN(teacher, UciTeacher::Start(conversion.options.teacher));
  }
  while (std::optional<GameWalk> walk = conversion.NextWalk()) {
    if (teacher) teacher->NewGame(walk->pgn().chess960);
    while (!walk->done()) {
      if (stop.stop_requested()) return absl::CancelledError("interrupted");
      if (teacher) {
        ASSIGN_OR_RETURN(Label label, teacher->Judge(walk->game()));
        walk->Advance(std::move(label));
      } else {
        walk->Advance(labels == Labels::kMoves ? walk->LabelByResult() : walk->LabelByComment());
      }
    }
    RETURN_IF_ERROR(conversion.Save(*walk));
  }
  return absl::OkStatus();
}

class LabellingJob : public SearchJob {
 public:
  LabellingJob(const Conversion& conversion, GameWalk walk)
      : conversion_(conversion), walk_(std::move(walk)) {}

  Next Continue(const Report* report) override {
    const LabelOptions& options = conversion_.options;
    if (report)
      walk_.Advance(LabelOf(*report, walk_.played(), options.engine.evaluator.policy_temperature));
    if (walk_.done()) {
      RETURN_IF_ERROR(conversion_.Save(walk_));
      return std::nullopt;
    }
    Order order{&walk_.game(), {}, &options.engine.search, &random_};
    order.limits.nodes = options.teacher.nodes;
    return order;
  }

 private:
  const Conversion& conversion_;
  GameWalk walk_;
  std::mt19937 random_;
};

}  // namespace

absl::Status ConvertGames(ChosenGames& games, const LabelOptions& options, RecordFolder& folder,
                          const BackendLoader& loader, const Notifier& notify,
                          const std::stop_token& stop) {
  const Conversion conversion{games, options, folder};
  if (options.labels != Labels::kNetwork) {
    return InParallel(options.engine.backend.cores(),
                      [&](int /*thread*/) { return ConvertWithoutSearch(conversion, stop); });
  }
  SearchPool pool(loader, notify, stop);
  RETURN_IF_ERROR(pool.AddPlayer(options.engine).status());
  return pool.Run(0, options.teacher.nodes, [&]() -> std::unique_ptr<SearchJob> {
    std::optional<GameWalk> walk = conversion.NextWalk();
    return walk ? std::make_unique<LabellingJob>(conversion, *std::move(walk)) : nullptr;
  });
}

}  // namespace salvo
