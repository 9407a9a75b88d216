#include "loop/loop.h"

#include <fstream>

#include "absl/strings/str_format.h"
#include "base/hash.h"
#include "base/status_macros.h"
#include "base/stopwatch.h"
#include "lczero/network_writer.h"
#include "selfplay/tournament.h"
#include "system/files.h"
#include "training/examples.h"
#include "training/new_network.h"

namespace salvo {
namespace {

namespace fs = std::filesystem;

absl::Status CopyFile(const fs::path& from, const fs::path& to) {
  std::ostringstream bytes;
  if (!(bytes << std::ifstream(from, std::ios::binary).rdbuf()))
    return absl::NotFoundError("cannot read '" + from.string() + "'");
  return WriteFile(to, bytes.str());
}

class Loop {
 public:
  Loop(const LoopOptions& options, const BackendLoader& loader, const TrainingDevices& devices,
       Cluster& cluster, const LoopListener& listener)
      : options_(options),
        loader_(loader),
        devices_(devices),
        cluster_(cluster),
        listener_(listener) {}

  absl::Status Run() {
    RETURN_IF_ERROR(ByLeader([this] { return Open(); }));
    for (std::error_code ignored; fs::exists(SummaryOf(number()), ignored);) {
      ASSIGN_OR_RETURN(Generation generation, ReadGeneration(SummaryOf(number())));
      finished_.push_back(std::move(generation));
    }
    if (number() > 1) Tell(absl::StrFormat("Resuming after generation %d", number() - 1));
    RETURN_IF_ERROR(ByLeader([this] { return Publish(); }));
    while (number() <= options_.generations) {
      Generation next = finished_.back();
      next.measurement = {number(), 0, {{"elo", next.measurement.values["elo"]}}};
      RETURN_IF_ERROR(PlayGames(next));
      RETURN_IF_ERROR(Learn(next));
      RETURN_IF_ERROR(PlayMatch(next));
      finished_.push_back(next);
      RETURN_IF_ERROR(ByLeader([&] {
        RETURN_IF_ERROR(WriteGeneration(SummaryOf(number() - 1), next));
        listener_.on_generation(next);
        return Publish();
      }));
    }
    return absl::OkStatus();
  }

 private:
  int number() const { return static_cast<int>(finished_.size()); }
  fs::path root() const { return options_.training.folder; }
  fs::path FolderOf(int generation) const {
    return root() / absl::StrFormat("generation-%04d", generation);
  }
  fs::path NetworkOf(int generation) const { return FolderOf(generation) / "net.pb.gz"; }
  fs::path SummaryOf(int generation) const { return FolderOf(generation) / "summary.json"; }

  void Tell(const std::string& text) const {
    if (cluster_.leads()) listener_.notify(text);
  }
  void Show(const char* phase, double done) const {
    if (cluster_.leads())
      listener_.on_progress(absl::StrFormat("Generation %d: %s", number(), phase), done);
  }
  // Later generations would only repeat what the first said, but for damaged files.
  Notifier Notices() const {
    return [this](const std::string& text) {
      if (number() == first_number_ || text.starts_with("Skipping")) listener_.notify(text);
    };
  }

  // The others wait for it.
  absl::Status ByLeader(absl::FunctionRef<absl::Status()> job) {
    if (cluster_.leads()) RETURN_IF_ERROR(job());
    cluster_.Any(false);
    return absl::OkStatus();
  }

  absl::Status Open() {
    RETURN_IF_ERROR(ClaimRunFolder(root(), FolderOf(0).filename(), /*resumes=*/false, claim_));
    if (std::error_code ignored; fs::exists(SummaryOf(0), ignored)) return absl::OkStatus();
    ASSIGN_OR_RETURN(lczero::NetworkFile network,
                     FirstNetwork(options_.training, /*input_format=*/1));
    RETURN_IF_ERROR(AdaptToPlay(network));
    RETURN_IF_ERROR(WriteFile(NetworkOf(0), lczero::Gzip(lczero::Serialize(network))));
    return WriteGeneration(SummaryOf(0), {{0, 0, {{"elo", 0}}}});
  }

  absl::Status Publish() const {
    RETURN_IF_ERROR(CopyFile(NetworkOf(finished_.back().best), root() / "net.pb.gz"));
    return WriteFile(root() / "report.html", LoopPage(finished_));
  }

  absl::StatusOr<Standings> Play(const char* phase, SelfPlayOptions games, const SideOptions& side,
                                 std::array<int, 2> generations) {
    for (int player = 0; player < 2; ++player) {
      games.sides[player].fill(side);
      for (SideOptions& each : games.sides[player])
        each.engine.backend.weights = NetworkOf(generations[player]);
    }
    games.folder = FolderOf(number()) / phase;
    games.writes_pgn = true;
    games.parallelism = options_.parallelism;
    games.seed = Mix(options_.training.seed) + 2 * number() + (games.writes_records ? 0 : 1);
    const auto on_game = [&](const FinishedGame& /*game*/, const Standings& own) {
      Show(phase, own.games() * cluster_.size() / static_cast<double>(games.games));
    };
    Standings standings;
    RETURN_IF_ERROR(PlayTournament(games, loader_, cluster_,
                                   {Notices(), on_game, {}, listener_.stop}, standings));
    return standings;
  }

  absl::Status PlayGames(Generation& next) {
    if (first_number_ == 0) first_number_ = number();
    SelfPlayOptions games;
    games.games = options_.games;
    games.writes_records = true;
    const Stopwatch stopwatch;
    ASSIGN_OR_RETURN(const Standings standings,
                     Play("games", games, options_.side, {next.best, next.best}));
    auto& values = next.measurement.values;
    values["selfplay/draws"] = 100 * standings.count(Standings::kDraw) / standings.games();
    if (standings.moves > 0)
      values["selfplay/positions_per_second"] = standings.moves / stopwatch.seconds();
    return absl::OkStatus();
  }

  // One run goes on through all the generations, whether or not their networks take over.
  absl::Status Learn(Generation& next) {
    TrainingOptions training = options_.training;
    training.folder = root() / "training";
    training.shape.clear();
    training.weights = NetworkOf(0);
    training.steps += next.training_step;
    for (int past = std::max(number() - options_.window + 1, 1); past <= number(); ++past)
      training.data.push_back(FolderOf(past) / "games");
    const auto on_step = [&](const Measurement& now) {
      Show("training", static_cast<double>(now.step - next.training_step) /
                           static_cast<double>(options_.training.steps));
    };
    ASSIGN_OR_RETURN(const History history,
                     Train(training, devices_, cluster_, {Notices(), on_step, listener_.stop}));
    next.training_step = history.back().step;
    next.measurement.values.insert(history.back().values.begin(), history.back().values.end());
    return ByLeader([&] { return CopyFile(root() / "training/net.pb.gz", NetworkOf(number())); });
  }

  absl::Status PlayMatch(Generation& next) {
    SelfPlayOptions games;
    games.games = options_.match_games;
    SideOptions side = options_.side;
    side.full_search_share = 1;
    side.engine.search.noise_epsilon = 0;
    // The first moves vary the games.
    side.engine.search.temperature = {.start = 1, .cutoff_move = 5};
    ASSIGN_OR_RETURN(const Standings standings, Play("match", games, side, {number(), next.best}));
    const auto [elo, error] = standings.Elo();
    next.measurement.values.insert(
        {{"match/score", standings.score()}, {"match/elo", elo}, {"match/error", error}});
    if (100 * standings.score() < options_.gate) return absl::OkStatus();
    next.best = number();
    next.measurement.values["elo"] += elo;
    return absl::OkStatus();
  }

  const LoopOptions& options_;
  const BackendLoader& loader_;
  const TrainingDevices& devices_;
  Cluster& cluster_;
  const LoopListener& listener_;
  FolderClaim claim_;
  std::vector<Generation> finished_;
  int first_number_ = 0;
};

}  // namespace

LoopOptions::LoopOptions() {
  side.visits = 48;
  side.engine.search.temperature = {.start = 1, .cutoff_move = 12, .endgame = 0.3f};
  side.engine.search.exploration.fpu_value = 0.2f;
  training.steps = 500;
  training.schedule = Schedule::kConstant;
  training.warmup_steps = 50;
  training.input.q_ratio = 0.5f;
  training.input.mirror = true;
  training.learner.averaging = 0.98f;
}

absl::Status RunLearningLoop(const LoopOptions& options, const BackendLoader& loader,
                             const TrainingDevices& devices, Cluster& cluster,
                             const LoopListener& listener) {
  return Loop(options, loader, devices, cluster, listener).Run();
}

}  // namespace salvo
