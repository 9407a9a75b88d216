#include "loop/loop.h"

#include <fstream>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "base/hash.h"
#include "base/status_macros.h"
#include "base/stopwatch.h"
#include "lczero/network_writer.h"
#include "neural/models/generated_network.h"
#include "selfplay/tournament.h"
#include "system/files.h"
#include "training/examples.h"

namespace salvo {
namespace {

namespace fs = std::filesystem;

bool Exists(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

absl::Status CheckNetwork(const fs::path& path) {
  return Explained("cannot read '" + path.string() + "'",
                   lczero::ReadNetworkFile(path.string()).status());
}

// Only a whole one.
absl::Status CopyNetwork(const fs::path& from, const fs::path& to) {
  RETURN_IF_ERROR(CheckNetwork(from));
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
    RETURN_IF_ERROR(ReadFinishedGenerations());
    RETURN_IF_ERROR(ByLeader([this] { return finished_.empty() ? Begin() : Resume(); }));
    if (finished_.empty()) finished_.push_back(start_);

    while (number() <= options_.generations) {
      Generation next = finished_.back();
      next.measurement = {number(), 0, {{"elo", next.measurement.values["elo"]}}};
      RETURN_IF_ERROR(PlayGames(next));
      RETURN_IF_ERROR(Learn(next));
      RETURN_IF_ERROR(PlayMatch(next));
      finished_.push_back(next);
      RETURN_IF_ERROR(ByLeader([&] {
        // The summary comes last, as it says that the generation is finished.
        RETURN_IF_ERROR(CopyNetwork(NetworkOf(next.best), Published()));
        RETURN_IF_ERROR(WriteReport());
        RETURN_IF_ERROR(WriteGeneration(SummaryOf(number() - 1), next));
        listener_.on_generation(next);
        return absl::OkStatus();
      }));
    }
    return absl::OkStatus();
  }

 private:
  // Of the generation under way.
  int number() const { return static_cast<int>(finished_.back().measurement.step) + 1; }
  fs::path Published() const { return root() / "net.pb.gz"; }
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
      if (number() == first_number_ || absl::StrContains(text, "damaged") ||
          text.starts_with("Skipping"))
        listener_.notify(text);
    };
  }

  // The others wait for it.
  absl::Status ByLeader(absl::FunctionRef<absl::Status()> job) {
    if (cluster_.leads()) RETURN_IF_ERROR(job());
    cluster_.Any(false);
    return absl::OkStatus();
  }

  // Only the last one is needed to go on, so a gap before it is only named.
  absl::Status ReadFinishedGenerations() {
    int last = kMostGenerations;
    while (last >= 0 && !Exists(SummaryOf(last))) --last;
    for (int number = 0; number <= last; ++number) {
      const absl::StatusOr<Generation> generation = ReadGeneration(SummaryOf(number));
      if (generation.ok()) {
        finished_.push_back(*generation);
      } else if (number == last) {
        return generation.status();
      } else {
        Tell(SummaryOf(number).string() + " is missing or damaged, and is left out of the report");
      }
    }
    cluster_.Any(false);  // Nobody may still be reading when the leader begins to write.
    return absl::OkStatus();
  }

  absl::Status Begin() {
    if (Exists(Published()) && !Exists(FolderOf(0))) {
      return absl::AlreadyExistsError(
          "'" + root().string() +
          "' holds a net.pb.gz that is not this run's; choose another --dir");
    }
    ASSIGN_OR_RETURN(lczero::NetworkFile network,
                     FirstNetwork(options_.training, /*input_format=*/1));
    RETURN_IF_ERROR(AdaptToPlay(network));
    RETURN_IF_ERROR(MakeFolder(FolderOf(0)));
    RETURN_IF_ERROR(WriteFile(NetworkOf(0), lczero::Gzip(lczero::Serialize(network))));
    RETURN_IF_ERROR(CopyNetwork(NetworkOf(0), Published()));
    RETURN_IF_ERROR(WriteReport());
    return WriteGeneration(SummaryOf(0), start_);
  }

  // The best network is kept twice, so either copy can mend the other.
  absl::Status Resume() {
    if (number() > 1) Tell(absl::StrFormat("Resuming after generation %d", number() - 1));
    const int best = finished_.back().best;
    for (const auto& [copy, other] :
         {std::pair(NetworkOf(best), Published()), {Published(), NetworkOf(best)}}) {
      absl::Status fault = CheckNetwork(copy);
      if (fault.ok()) continue;
      if (!CheckNetwork(other).ok()) return fault;
      Tell(absl::StrCat("Restoring from ", other.string(), ": ", fault.message()));
      RETURN_IF_ERROR(MakeFolder(FolderOf(best)));
      RETURN_IF_ERROR(CopyNetwork(other, copy));
    }
    return WriteReport();
  }

  absl::Status WriteReport() const {
    return WriteFile(root() / "report.html", LoopPage(finished_));
  }

  absl::StatusOr<Standings> Play(const char* phase, SelfPlayOptions games, const SideOptions& side,
                                 std::array<int, 2> generations) {
    for (int player = 0; player < 2; ++player) {
      games.sides[player].fill(side);
      for (SideOptions& each : games.sides[player])
        each.engine.backend.weights = NetworkOf(generations[player]).string();
    }
    games.folder = (FolderOf(number()) / phase).string();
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
    training.folder = (root() / "training").string();
    training.learning_rate = PeakLearningRate(training);
    training.shape.clear();
    training.weights = NetworkOf(next.best).string();
    if (!Exists(root() / "training/checkpoint")) {
      if (std::exchange(next.training_step, 0) > 0)
        Tell(training.folder +
             " has no checkpoint, so training begins again from the best network");
      // Each generation has its own copy.
      std::error_code ignored;
      fs::remove(root() / "training/net.pb.gz", ignored);
    }
    training.steps += next.training_step;
    for (int past = std::max(number() - options_.window + 1, 1); past <= number(); ++past) {
      const fs::path games = FolderOf(past) / "games";
      if (Exists(games)) {
        training.data.push_back(games.string());
      } else {
        Tell(games.string() + " is missing, so training goes without it");
      }
    }
    const auto on_step = [&](const Measurement& now) {
      Show("training", static_cast<double>(now.step - next.training_step) /
                           static_cast<double>(options_.training.steps));
    };
    ASSIGN_OR_RETURN(const History history,
                     Train(training, devices_, cluster_, {Notices(), on_step, listener_.stop}));
    next.training_step = history.back().step;
    next.measurement.values.insert(history.back().values.begin(), history.back().values.end());
    return ByLeader([&] {
      if (number() == 1 && history.front().step == 0) {
        // The curves begin with the starting network's validation.
        finished_[0].measurement.values.insert(history.front().values.begin(),
                                               history.front().values.end());
        RETURN_IF_ERROR(WriteGeneration(SummaryOf(0), finished_[0]));
      }
      return CopyNetwork(root() / "training/net.pb.gz", NetworkOf(number()));
    });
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
  const Generation start_{{0, 0, {{"elo", 0}}}};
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
