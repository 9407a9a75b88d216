// `salvo evaluate`: how well networks predict the moves and results of games.
#include <nlohmann/json.hpp>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "backends/registry.h"
#include "base/status_macros.h"
#include "cli/progress_line.h"
#include "cli/subcommands.h"
#include "data/chosen_games.h"
#include "data/network_scorer.h"
#include "search/options/engine_options.h"
#include "system/terminal.h"
#include "training/game_reader.h"

namespace salvo {
namespace {

bool HoldsGames(const std::string& path) {
  if (path == "-" || path == "/dev/stdin") return true;
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
    const absl::StatusOr<lczero::ChunkList> list = lczero::ListChunks({path});
    return list.ok() && list->chunks.empty();
  }
  const std::string name = absl::AsciiStrToLower(std::filesystem::path(path).filename().string());
  return absl::StrContains(name, ".pgn") || !(name.ends_with(".gz") || name.ends_with(".tar"));
}

std::string WithError(std::pair<double, double> figure, double scale, int decimals) {
  const auto [mean, error] = figure;
  if (std::isnan(mean)) return "-";
  return absl::StrFormat("%.*f", decimals, scale * mean) +
         (std::isnan(error) ? "" : absl::StrFormat(" +/- %.*f", decimals, scale * error));
}

std::pair<double, double> FigureOf(const MeanOverGames& mean) {
  return {mean.mean(), mean.error()};
}

nlohmann::json JsonOf(const NetworkScores& scores) {
  const auto figure = [](std::pair<double, double> numbers) {
    return nlohmann::json{{"mean", numbers.first}, {"error", numbers.second}};
  };
  nlohmann::json json{{"positions", scores.policy_loss.count()},
                      {"move_matching", figure(FigureOf(scores.move_matching))},
                      {"policy_loss", figure(FigureOf(scores.policy_loss))},
                      {"value_loss", figure(FigureOf(scores.value_loss))},
                      {"q_error", figure(FigureOf(scores.q_error))},
                      {"miscalibration", figure(scores.Miscalibration())},
                      {"calibration", nlohmann::json::array()}};
  for (const auto& [expected, actual] : scores.calibration) {
    if (actual.count() == 0) continue;
    json["calibration"].push_back({{"positions", actual.count()},
                                   {"expected", expected.mean()},
                                   {"actual", figure(FigureOf(actual))}});
  }
  return json;
}

class EvaluateCommand {
 public:
  absl::Status Run(const Invocation& invocation) {
    OptionSet flags;
    DeclareFlags(flags);
    std::vector<std::string> paths;
    if (const auto exit = invocation.Parse(flags, &paths)) return *exit;
    if (paths.empty())
      return absl::InvalidArgumentError("name PGN or training files; see salvo evaluate --help");
    if (networks_.empty()) networks_.emplace_back(kDiscoverNetwork);
    for (const std::string& network : networks_) {
      request_.weights = network;
      ASSIGN_OR_RETURN(std::unique_ptr<Backend> backend, LoadBackend(request_, notify_));
      ASSIGN_OR_RETURN(NetworkScorer scorer,
                       NetworkScorer::Create(std::move(backend), q_ratio_, band_width_));
      scorers_.push_back(std::move(scorer));
    }

    absl::Status status;
    for (const std::string& path : paths)
      status.Update(HoldsGames(path) ? ReadGames(path) : ReadRecords(path));
    if (stop_.stop_requested()) status.Update(absl::CancelledError("interrupted"));
    if (positions() == 0)
      return status.ok() ? absl::InvalidArgumentError("the data has no move to predict") : status;
    for (size_t i = 0; i < scorers_.size(); ++i) Print(networks_[i], scorers_[i]);
    return status;
  }

 private:
  void DeclareFlags(OptionSet& flags) {
    flags.AddRepeated({"weights", "", 'w'}, networks_,
                      "A network to score. Repeat the flag for several.");
    DeclareDeviceOptions(flags, request_, BackendNames());
    flags.Add({"positions", ""}, most_positions_, 0, INT64_MAX,
              "Stops after the game in which this many are reached. 0 is all.");
    flags.Add({"rating-band", ""}, band_width_, 1, 10'000,
              "The width of the bands by the mover's rating.");
    flags.Add({"q-ratio", ""}, q_ratio_, 0, 1,
              "The value target is the result at 0, and the search's estimate at 1.");
    flags.Add({"json", ""}, json_,
              "Prints a line of JSON for each network and band, with its calibration curve.");
    flags.Add({"encoding", ""}, encoding_, games::GameFiles::kEncodingHelp);
    DeclareFilterFlags(flags, filter_);
  }

  int64_t positions() const {
    const auto& scores = scorers_[0].scores();
    return scores.empty() ? 0 : scores.begin()->second.policy_loss.count();
  }

  bool GoesOn(double done) {
    progress_.Show(done, absl::StrCat(positions(), " positions"));
    return !stop_.stop_requested() && (most_positions_ == 0 || positions() < most_positions_);
  }

  absl::Status ReadGames(const std::string& path) {
    ChosenGames games({path}, encoding_, filter_, notify_, stop_);
    for (std::optional<chess::PgnGame> game; GoesOn(games.share_read()) && (game = games.Next());) {
      for (NetworkScorer& scorer : scorers_) RETURN_IF_ERROR(scorer.Add(*game, filter_));
    }
    return games.status();
  }

  absl::Status ReadRecords(const std::string& path) {
    if (filter_ != GameFilter())
      return absl::InvalidArgumentError(
          "'" + path +
          "' holds training records, which cannot be chosen by rating, player, ply or time");
    ASSIGN_OR_RETURN(const lczero::ChunkList list, lczero::ListChunks({path}));
    absl::Status status;
    const auto skip = [&](const std::string& cause) {
      notify_("Skipping " + cause);
      status = absl::DataLossError("some of '" + path + "' could not be read");
    };
    std::ranges::for_each(list.faults, skip);
    for (size_t i = 0; i < list.chunks.size(); ++i) {
      GameReader reader(list.chunks[i]);
      for (std::vector<lczero::TrainingRecord> game;
           GoesOn(1.0 * i / list.chunks.size()) && reader.Next(game);) {
        std::erase_if(game, [](const auto& record) {
          return record.flags & lczero::TrainingRecord::kDeleted;
        });
        for (NetworkScorer& scorer : scorers_)
          RETURN_IF_ERROR(Explained(list.chunks[i].name(), scorer.Add(game)));
      }
      if (!reader.status().ok())
        skip(absl::StrCat(list.chunks[i].name(), ": ", reader.status().message()));
      if (!GoesOn(1.0 * i / list.chunks.size())) break;
    }
    return status;
  }

  void Print(const std::string& network, const NetworkScorer& scorer) {
    constexpr char kRow[] = "%-10s %9s  %-15s %-18s %-18s %-18s %s";
    if (!json_) {
      progress_.Result(network + "\n" +
                       absl::StrFormat(kRow, "rating", "positions", "moves matched %",
                                       "policy loss", "value loss", "squared Q error",
                                       "miscalibration %"));
    }
    for (const auto& [band, scores] : scorer.scores()) {
      const std::string rating = band == NetworkScorer::kEveryone
                                     ? "all"
                                     : absl::StrCat(band, "-", band + band_width_ - 1);
      nlohmann::json json = JsonOf(scores);
      json.update({{"network", network}, {"rating", rating}});
      progress_.Result(json_
                           ? json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)
                           : absl::StrFormat(kRow, rating, absl::StrCat(scores.policy_loss.count()),
                                             WithError(FigureOf(scores.move_matching), 100, 1),
                                             WithError(FigureOf(scores.policy_loss), 1, 4),
                                             WithError(FigureOf(scores.value_loss), 1, 4),
                                             WithError(FigureOf(scores.q_error), 1, 4),
                                             WithError(scores.Miscalibration(), 100, 1)));
    }
  }

  std::vector<std::string> networks_;
  BackendRequest request_;
  GameFilter filter_;
  std::string encoding_;
  int64_t most_positions_ = 0;
  int band_width_ = 200;
  float q_ratio_ = 0;
  bool json_ = false;
  std::vector<NetworkScorer> scorers_;
  ProgressLine progress_;
  const Notifier notify_ = std::bind_front(&ProgressLine::Notice, &progress_);
  const std::stop_token stop_ = CatchInterrupts();
};

}  // namespace

absl::Status RunEvaluate(const Invocation& invocation) { return EvaluateCommand().Run(invocation); }

}  // namespace salvo
