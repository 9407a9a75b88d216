#include <iostream>
#include <random>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "backends/registry.h"
#include "base/status_macros.h"
#include "base/stopwatch.h"
#include "chess/notation.h"
#include "cli/ranks.h"
#include "cli/subcommands.h"
#include "games/game_files.h"
#include "runs/run_folder.h"
#include "search/options/engine_options.h"
#include "selfplay/side_flags.h"
#include "selfplay/tournament.h"
#include "system/files.h"
#include "system/lc0_folders.h"
#include "system/terminal.h"
#include "uci/info_lines.h"

namespace salvo {
namespace {

// Whole, as ranks share the output.
void PrintLine(const std::string& line) { std::cout << line + "\n" << std::flush; }

const char* FirstPlayerIn(int64_t game) {
  return ColorOfFirstPlayer(game) == chess::kWhite ? "white" : "black";
}

// lc0's training client cuts these lines by their keywords, so their order is fixed.
void PrintGame(const FinishedGame& game) {
  if (game.cut_off)
    PrintNotice(absl::StrCat("Game ", game.number, " reached --max-plies, and counts as a draw"));
  if (game.safe_resign_threshold)
    PrintLine(absl::StrFormat("resign_report fp_threshold %f", *game.safe_resign_threshold));
  std::string line = absl::StrCat(
      "gameready", game.training_file.empty() ? "" : " trainingfile " + game.training_file,
      " gameid ", game.number, " play_start_ply ", game.opening_plies, " player1 ",
      FirstPlayerIn(game.number), " result ",
      std::array{"blackwon", "draw", "whitewon"}[1 + *OutcomeOf(game.pgn.result)],
      game.pgn.moves.empty() ? "" : " moves");
  for (const chess::PgnMove& next : game.pgn.moves)
    absl::StrAppend(&line, " ", chess::ToUci(next.move, /*chess960=*/true));
  const std::string fen = chess::ToFen(game.pgn.start);
  PrintLine(fen == chess::kStartFen ? line : line + " from_fen " + fen);
}

void PrintStandings(const Standings& standings, bool final) {
  const auto counts = [](double wins, double losses, double draws) {
    return absl::StrFormat("+%.0f -%.0f =%.0f", wins, losses, draws);
  };
  const auto as = [&](chess::Color color) {
    const auto& results = standings.results[color];
    return counts(results[Standings::kWin], results[Standings::kLoss], results[Standings::kDraw]);
  };
  std::string line =
      absl::StrCat("tournamentstatus", final ? " final" : "", " P1: ",
                   counts(standings.count(Standings::kWin), standings.count(Standings::kLoss),
                          standings.count(Standings::kDraw)));
  if (standings.score() > 0) absl::StrAppendFormat(&line, " Win: %5.2f%%", 100 * standings.score());
  if (standings.score() > 0 && standings.score() < 1)
    absl::StrAppendFormat(&line, " Elo: %5.2f", standings.Elo().elo);
  if (standings.Likelihood())
    absl::StrAppendFormat(&line, " LOS: %5.2f%%", 100 * *standings.Likelihood());
  PrintLine(absl::StrFormat("%s P1-W: %s P1-B: %s npm %f nodes %.0f moves %.0f", line,
                            as(chess::kWhite), as(chess::kBlack),
                            standings.nodes / std::max(standings.moves, 1.0), standings.nodes,
                            standings.moves));
}

void PrintSprt(const Sprt& test) {
  constexpr std::array kVerdicts{"undecided", "H0 accepted", "H1 accepted"};
  PrintLine(absl::StrFormat("SPRT of %g against %g Elo: LLR %.2f (%.2f, %.2f), pairs %s, %s",
                            test.claims().elo0, test.claims().elo1, test.log_likelihood_ratio(),
                            -Sprt::Bound(), Sprt::Bound(), absl::StrJoin(test.pairs(), " "),
                            kVerdicts[static_cast<int>(test.verdict())]));
}

// lc0's training client deletes the folder afterwards, so it must be new.
std::string PrivateFolder() {
  std::random_device random;
  std::string name = "data-";
  for (int i = 0; i < 12; ++i) name += static_cast<char>('a' + random() % 26);
  return (Lc0CacheFolder() / name).string();
}

// Takes the settings by player, then colour, and names each as briefly as a user could.
void AddWithPrefixes(const std::array<Settings, 4>& sides, Settings& settings) {
  for (int side = 0; side < 4; ++side) {
    for (const auto& entry : sides[side]) {
      const auto agrees = [&](int other) {
        const auto theirs = sides[other].find(entry.first);
        return theirs != sides[other].end() && theirs->second.Matches(entry.second);
      };
      const bool by_color = !agrees(side ^ 1);
      const bool by_player = by_color || !agrees(side ^ 2) || !agrees(side ^ 3);
      settings[absl::StrCat("--", by_player ? (side < 2 ? "player1." : "player2.") : "",
                            by_color ? (side % 2 == 0 ? "white." : "black.") : "",
                            entry.first.substr(2))] = entry.second;
    }
  }
}

class SelfPlayCommand {
 public:
  absl::Status Run(const Invocation& invocation) {
    SideOptions common;
    OptionSet flags;
    DeclareOwnFlags(flags);
    folder_.DeclareFlags(flags);
    const OptionSet own_flags = flags;
    DeclareSideFlags(flags, common, BackendNames());
    if (const auto exit = invocation.With(CommonFlags(invocation.flags)).Parse(flags)) return *exit;
    options_.sprt = Sprt::Claims::Parse(sprt_);
    if (options_.sprt) {
      options_.mirror_openings = true;
      // A second round might repeat the games of the first, and count their evidence twice.
      if (!book_.empty() && options_.games == SelfPlayOptions::kEndless)
        options_.games = SelfPlayOptions::kBookOnce;
    }
    settings_ = SettingsOf(own_flags);
    RETURN_IF_ERROR(SetUpSides(common, invocation.flags));
    if (!book_.empty()) {
      ASSIGN_OR_RETURN(settings_["--openings-pgn"], FileSetting(book_));
      ASSIGN_OR_RETURN(options_.openings, games::GameFiles({book_}, encoding_, PrintNotice).All());
    }
    if (options_.games == SelfPlayOptions::kBookOnce && book_.empty())
      return absl::InvalidArgumentError("--games=-2 needs --openings-pgn");
    options_.report_lines = move_thinking_ || verbose_thinking_ ? 1 : 0;
    options_.writes_pgn = !options_.folder.empty();
    if (options_.writes_records && options_.folder.empty()) options_.folder = PrivateFolder();
    return RunOnRanks([this](Cluster& cluster) { return folder_.Close(Play(cluster)); });
  }

 private:
  void DeclareOwnFlags(OptionSet& flags) {
    flags
        .Add({"games", ""}, options_.games, -2, INT64_MAX,
             "Games to play. -1 is without end, and -2 is the book once.")
        .FreeOnResume();
    flags
        .AddChecked(
            {"sprt", ""}, sprt_,
            [](const std::string& text) { return text.empty() || Sprt::Claims::Parse(text); },
            "two rising Elo differences, such as 0,20",
            "Ends the match once it is clear which of these is nearer to player 1's lead. Openings "
            "are then mirrored, and without --games a book is played once.")
        .FreeOnResume();
    flags
        .Add({"parallelism", ""}, options_.parallelism, 0, 65'536,
             "Games at once. 0 is enough to fill the backend's batches.")
        .FreeOnResume();
    flags.Add({"training", ""}, options_.writes_records,
              "Writes a file of training records for each game.");
    flags
        .Add({"dir", ""}, options_.folder,
             "The folder for those files and for each game's PGN. Games that it holds already are "
             "not played again.")
        .FreeOnResume();
    flags.Add({"seed", ""}, seed_, -1, INT64_MAX,
              "Decides openings, noise and drawn moves. -1 is a new one each time.");
    flags.Add({"openings-pgn", ""}, book_, "A book of openings, in PGN or EPD.");
    flags.Add({"encoding", ""}, encoding_, games::GameFiles::kEncodingHelp);
    flags.AddEnum({"openings-mode", ""}, options_.opening_order,
                  {"sequential", "shuffled", "random"}, "The order of the openings.");
    flags.Add({"mirror-openings", ""}, options_.mirror_openings,
              "Plays each opening twice, with the colours reversed.");
    flags.Add({"opening-stop-prob", ""}, options_.opening_stop_chance, 0, 1,
              "The chance to leave the book before each move.");
    flags.Add({"chess960", ""}, options_.chess960,
              "Without a book, starts from random positions of Chess960.");
    flags.Add({"resign-playthrough", ""}, options_.resign_playthrough, 0, 100,
              "Per cent of the games in which nobody resigns.");
    flags.Add({"max-plies", ""}, options_.max_plies, 0, INT32_MAX,
              "Ends a game of this length as a draw. 0 leaves that to the rules.");
    flags.Add({"share-trees", ""}, options_.share_trees,
              "With --reuse-tree, equal players use one graph.");
    flags.Add({"move-thinking", ""}, move_thinking_, "Prints the last info line of each search.")
        .FreeOnResume();
    flags.Add({"verbose-thinking", ""}, verbose_thinking_, "Prints every move's statistics too.")
        .FreeOnResume();
    flags.AddIgnored({"discarded-start-chance", ""}, 0.0f, 0.0f, 100.0f);
    flags.AddIgnored({"policy-mode-size", ""}, 0, 0, 1024);
    flags.AddIgnored({"value-mode-size", ""}, 0, 0, 64);
    flags.AddIgnored({"tournament-results-file", ""}, std::string());
    flags.AddIgnored({"logfile", "", 'l'}, std::string());
    flags.AddIgnored({"verbose-move-stats", "", 'v'}, false);
    flags.AddIgnored({"multipv", ""}, 1, 1, 500);
  }

  absl::Status SetUpSides(const SideOptions& common, const std::vector<std::string>& arguments) {
    std::array<Settings, 4> of_sides;
    for (int index = 0; index < 4; ++index) {
      const int player = index / 2;
      const auto color = static_cast<chess::Color>(index % 2);
      SideOptions& side = options_.sides[player][color];
      OptionSet flags;
      DeclareSideFlags(flags, side, BackendNames());
      side = common;
      const std::vector<std::string> own = FlagsOfSide(arguments, player, color);
      RETURN_IF_ERROR(flags.ParseFlags(own));
      is_match_ = is_match_ || !own.empty();

      Settings& settings = of_sides[index] = SettingsOf(flags);
      ASSIGN_OR_RETURN(settings["--weights"], NetworkSetting(side.engine.backend.weights));
      side.description = "Salvo " SALVO_VERSION;
      for (const auto& [name, setting] : settings)
        absl::StrAppend(&side.description, " ", name, "=", setting.value);
    }
    AddWithPrefixes(of_sides, settings_);
    return absl::OkStatus();
  }

  // A run that resumes keeps its seed, so that its openings still come in pairs.
  absl::Status ChooseSeedAndOpenFolder() {
    if (options_.writes_pgn) {
      std::error_code ignored;
      const std::filesystem::path name = std::filesystem::canonical(book_, ignored).filename();
      if (name.string().starts_with("game_"))
        RETURN_IF_ERROR(
            CheckOutputs({(std::filesystem::path(options_.folder) / name).string()}, {book_}));
      RETURN_IF_ERROR(folder_.Open(options_.folder));
    }
    const Setting* const recorded = folder_.Recorded("--seed");
    if (seed_ < 0 && !(recorded && absl::SimpleAtoi(recorded->value, &seed_)))
      seed_ = std::random_device()();
    settings_["--seed"] = {absl::StrCat(seed_)};
    return options_.writes_pgn ? folder_.Agree(settings_, PrintNotice) : absl::OkStatus();
  }

  absl::Status Play(Cluster& cluster) {
    if (cluster.leads()) RETURN_IF_ERROR(ChooseSeedAndOpenFolder());
    std::string seed = absl::StrCat(seed_);
    cluster.Broadcast(seed);
    options_.seed = std::stoull(seed);
    for (auto& player : options_.sides) {
      for (SideOptions& side : player) ClaimShareOfMachine(cluster, side.engine.backend);
    }
    // The client takes its version from a line that starts so.
    if (cluster.leads())
      PrintLine("id name Lc0 v0.33.0-salvo." SALVO_VERSION "\nid author The Salvo authors");
    const auto on_game = [&](const FinishedGame& game, const Standings& standings) {
      PrintGame(game);
      if (standings.sprt) PrintSprt(*standings.sprt);
      if (cluster.size() == 1) PrintStandings(standings, /*final=*/false);
    };
    const auto on_move = [&](int64_t number, const chess::Game& /*game*/, const Report& report) {
      for (const std::string& line :
           verbose_thinking_ ? MoveStatLines(report) : std::vector<std::string>())
        PrintLine(line);
      PrintLine(
          absl::StrCat("info gameid ", number, InfoLines(report, {.chess960 = true})[0].substr(4)));
    };
    Standings standings;
    const Stopwatch stopwatch;
    absl::Status status =
        PlayTournament(options_, LoadBackend, cluster,
                       {PrintNotice, on_game, on_move, CatchInterrupts()}, standings);
    if (!cluster.leads() || !(status.ok() || absl::IsCancelled(status))) return status;
    PrintNotice(absl::StrFormat("%.1f positions a second", standings.moves / stopwatch.seconds()));
    if (is_match_ && standings.games() > 0) {
      PrintLine(absl::StrFormat("Player 1 against player 2: %+.1f +/- %.1f Elo (95%%)",
                                standings.Elo().elo, standings.Elo().error));
    }
    if (standings.sprt) PrintSprt(*standings.sprt);
    PrintStandings(standings, /*final=*/true);
    return status;
  }

  SelfPlayOptions options_;
  Settings settings_;
  RunFolder folder_{"selfplay"};
  int64_t seed_ = -1;
  std::string book_;
  std::string encoding_;
  std::string sprt_;
  bool move_thinking_ = false;
  bool verbose_thinking_ = false;
  bool is_match_ = false;
};

}  // namespace

absl::Status RunSelfPlay(const Invocation& invocation) { return SelfPlayCommand().Run(invocation); }

}  // namespace salvo
