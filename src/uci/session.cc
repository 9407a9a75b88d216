#include "uci/session.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/status_macros.h"
#include "base/suggestion.h"
#include "chess/fen.h"
#include "chess/notation.h"
#include "chess/text_lines.h"
#include "search/options/engine_options.h"
#include "search/rules/limited_strength.h"
#include "system/files.h"
#include "uci/commands.h"

namespace salvo {
namespace {

// UCI lets a carriage return end a line too, and waiting to see what follows it could block. Keeps
// at most one byte past the limit.
bool ReadCommand(std::istream& in, std::string& line) {
  line.clear();
  for (char byte = 0; in.get(byte);) {
    if (byte == '\n' || byte == '\r') return true;
    if (line.size() <= Session::kMaxLineBytes) line += byte;
  }
  return !line.empty();
}

// Text pasted from a page or saved by an editor. An option's value stays as it is.
std::string WithPlainSpaces(const std::string& line) {
  const size_t value = std::min(absl::AsciiStrToLower(line).find(" value "), line.size());
  std::string words = line.substr(0, value);
  chess::MakePlainText(words);
  return words + line.substr(value);
}

}  // namespace

Session::Session(std::ostream& out, BackendLoader loader, std::vector<std::string> backend_names,
                 Notifier aside)
    : channel_(out, std::move(aside)),
      notify_([this](const std::string& text) { channel_.Notice(text); }),
      game_(chess::StartPosition()),
      engine_(std::move(loader), notify_) {
  DeclareEngineOptions(options_, engine_options_, std::move(backend_names));
  DeclareSessionOptions();
}

void Session::DeclareSessionOptions() {
  SearchOptions& search = engine_options_.search;
  options_.Add({"multipv", "MultiPV"}, search.multi_pv, 1, 500, "How many lines of play to show.");
  options_.Add({"verbose-move-stats", "VerboseMoveStats", 'v'}, search.move_stats,
               "Shows every move's statistics before the best move.");
  options_.Add({"log-live-stats", "LogLiveStats"}, search.live_move_stats,
               "Shows them with every update.");
  options_.Add({"per-pv-counters", "PerPVCounters"}, display_.per_pv_counters,
               "Shows each line's own nodes instead of the total.");
  options_.AddEnum({"score-type", "ScoreType"}, display_.score_type, ScoreTypeNames(),
                   "What the centipawn score means. With WDL_mu, 100 is an even chance to win.");
  options_.Add({"show-wdl", "UCI_ShowWDL"}, display_.show_wdl,
               "Shows win, draw and loss per mille.");
  options_.Add({"show-movesleft", "UCI_ShowMovesLeft"}, display_.show_moves_left,
               "Shows the network's estimate of the moves left.");
  options_.Add({"show-eps", "UCI_ShowEPS"}, display_.show_eps, "Shows evaluations a second.");
  options_.Add(
      {"chess960", "UCI_Chess960"}, display_.chess960,
      "Writes castling as the king taking its rook, and reads KQkq as the outermost rooks.");
  options_.Add({"", "Ponder"}, ponder_, "Tells the GUI that it may send go ponder.");
  options_.AddButton("ClearTree", "Forgets what the search has found.",
                     [this] { engine_.NewGame(); });
  options_.Add({"graph-file", "GraphFile"}, graph_file_, "The file for SaveGraph and LoadGraph.");
  options_.AddButton("SaveGraph", "Writes what the search has found to GraphFile.",
                     [this] { SaveGraph(); });
  options_.AddButton("LoadGraph", "Replaces what the search has found by what GraphFile holds.",
                     [this] { LoadGraph(); });
  options_.Add({"logfile", "LogFile", 'l'}, log_file_,
               "Appends the conversation to this file, or to <stderr>.");
  options_.Add({"preload", ""}, preload_, "Loads the network at the start.");
  options_.Add({"config", "ConfigFile", 'c'}, config_file_,
               "A file of flags, one a line, which those of the command line override. It works "
               "only as a flag.");
  options_.Add({"node-limit", "NodeLimit"}, engine_options_.node_limit, 0, INT32_MAX,
               "Ends every search at this many nodes, for GUIs that cannot ask for that. 0 is no "
               "limit, and 1 suits Maia.");
  options_.Add({"limit-strength", "UCI_LimitStrength"}, engine_options_.limit_strength,
               "Plays at UCI_Elo, with the built-in network and its own settings for the search.");
  options_.Add({"elo", "UCI_Elo"}, engine_options_.elo, kLowestElo, kHighestElo,
               "The strength for UCI_LimitStrength, on Stockfish's scale.");
  options_.Add({"one-ply", ""}, engine_options_.one_ply,
               "Plays the move that leads to the best value, without a search.");
  options_.Add({"show-hidden", ""}, show_hidden_, "Has no effect: no option is hidden.");
}

void Session::Run(std::istream& in) {
  ReportFault(OpenLog());
  if (preload_) Prepare();
  for (std::string line; ReadCommand(in, line);) {
    if (line.size() > kMaxLineBytes) {
      channel_.Error(absl::InvalidArgumentError("ignoring a line of over 1 MiB"));
      if (absl::StartsWithIgnoreCase(line, "position")) game_.reset();
    } else if (!line.empty() && !HandleAnyBytes(line)) {
      perft_.reset();
      break;
    }
  }
  if (perft_) perft_->Wait();
  engine_.StopSearch();
}

bool Session::HandleAnyBytes(const std::string& line) {
  try {
    return Handle(line);
  } catch (const std::filesystem::filesystem_error&) {
    // Only on Windows, whose paths are text.
    channel_.Error(absl::InvalidArgumentError("a path is not in UTF-8"));
    return true;
  }
}

bool Session::Handle(const std::string& line) {
  channel_.LogReceived(line);
  const std::string plain = WithPlainSpaces(line);
  const absl::string_view text = absl::StripAsciiWhitespace(plain);
  const size_t end = std::min(text.find_first_of(" \t"), text.size());
  const std::string command = absl::AsciiStrToLower(text.substr(0, end));
  if (command == "quit") return false;
  if (!command.empty()) ReportFault(Dispatch(command, std::string(text.substr(end))));
  return true;
}

absl::Status Session::Dispatch(const std::string& command, const std::string& arguments) {
  if (command == "setoption") return SetOption(arguments);
  if (command == "position") return SetPosition(arguments);
  Supervisor* const search = engine_.search();
  if (command == "uci") {
    Identify();
  } else if (command == "isready") {
    if (!engine_.searching()) Prepare();
    channel_.Send({"readyok"});
  } else if (command == "ucinewgame") {
    // Many GUIs send this between the options and their first `go`.
    if (!graph_awaits_search_) engine_.NewGame();
    game_.emplace(chess::StartPosition());
    Prepare();
  } else if (command == "go") {
    Go(arguments);
  } else if (command == "stop") {
    perft_.reset();
    engine_.StopSearch();
  } else if (command == "ponderhit") {
    if (search) search->PonderHit();
  } else if (command == "wait") {
    if (perft_) perft_->Wait();
    if (search) search->Wait();
  } else if (command == "xyzzy") {
    channel_.Notice("Nothing happens");
  } else if (command != "debug" && command != "register") {
    return absl::InvalidArgumentError(
        absl::StrCat("unknown command '", command, "'",
                     DidYouMean(command, {"uci", "isready", "setoption", "ucinewgame", "position",
                                          "stop", "ponderhit", "quit"})));
  }
  return absl::OkStatus();
}

void Session::Identify() {
  // Nibbler offers its analysis of move statistics only to engines with "Lc0" in their name.
  std::vector<std::string> lines{"id name Salvo " SALVO_VERSION " (Lc0-compatible)",
                                 "id author The Salvo authors"};
  for (std::string& option : options_.UciDeclarations()) lines.push_back(std::move(option));
  lines.emplace_back("uciok");
  channel_.Send(lines);
}

absl::Status Session::SetOption(const std::string& arguments) {
  ASSIGN_OR_RETURN(const SetOptionCommand command, ParseSetOption(arguments));
  RETURN_IF_ERROR(options_.SetUciOption(command.name, command.value));
  std::ranges::for_each(options_.TakeNotices(), notify_);
  if (absl::EqualsIgnoreCase(command.name, "ConfigFile"))
    notify_("ConfigFile has no effect here: it works only as the flag --config");
  // The file may have appeared since it was last tried.
  if (absl::EqualsIgnoreCase(command.name, "WeightsFile")) engine_.Retry();
  return OpenLog();
}

// Appending to the network, the config file or the graph would ruin it.
absl::Status Session::OpenLog() {
  absl::Status status = log_file_ == "<stderr>" || log_file_.empty()
                            ? absl::OkStatus()
                            : CheckOutputs({log_file_}, {engine_options_.backend.weights,
                                                         config_file_, graph_file_, "-"});
  if (!status.ok()) log_file_.clear();
  status.Update(channel_.LogTo(log_file_));
  return status;
}

// Some GUIs press every button as they send the options, so a missing file name is no error.
void Session::SaveGraph() {
  if (graph_file_.empty()) return notify_("SaveGraph needs a GraphFile");
  ReportFault(engine_.SaveGraph(graph_file_));
}

void Session::LoadGraph() {
  if (graph_file_.empty()) return notify_("LoadGraph needs a GraphFile");
  Prepare();
  const absl::Status status = engine_.LoadGraph(graph_file_);
  ReportFault(status);
  if (status.ok()) graph_awaits_search_ = true;
}

absl::Status Session::SetPosition(const std::string& arguments) {
  engine_.StopSearch();
  game_.reset();
  ASSIGN_OR_RETURN(game_, ParsePosition(arguments, display_.chess960, notify_));
  return absl::OkStatus();
}

void Session::Go(const std::string& arguments) {
  if (perft_) perft_->Wait();
  const Clock::time_point received = Clock::now();
  engine_.StopSearch();
  if (!game_) {
    channel_.Notice("There is no valid position to search");
    return channel_.Send({"bestmove 0000"});
  }
  GoCommand go = ParseGo(arguments, game_->position(), notify_);
  ReportFault(go.fault);
  if (go.perft_depth) return ReportFault(StartPerft(*go.perft_depth));
  go.limits.start = received;
  Prepare(/*for_search=*/true);
  graph_awaits_search_ = false;
  search_display_ = display_;
  search_display_.numbered = engine_options_.search.multi_pv > 1;
  engine_.Go(*game_, go.limits, *this);
}

absl::Status Session::StartPerft(int64_t depth) {
  if (depth < 1 || depth > PerftJob::kMaxDepth) {
    return absl::InvalidArgumentError(
        absl::StrCat("go perft takes a depth from 1 to ", PerftJob::kMaxDepth, ", not ", depth));
  }
  perft_.emplace(game_->position(), static_cast<int>(depth), display_.chess960, channel_);
  return absl::OkStatus();
}

void Session::Prepare(bool for_search) {
  const absl::Status status = engine_.Configure(engine_options_);
  const bool is_new = std::exchange(last_fault_, status) != status;
  if (status.ok() || !(is_new || for_search)) return;
  channel_.Error(status);
  channel_.Notice(engine_.backend()
                      ? absl::StrCat("Using backend ", engine_.backend()->traits().description,
                                     " with network ", engine_.loaded().weights, " meanwhile")
                      : "Salvo cannot search until that is put right");
}

void Session::ReportFault(const absl::Status& status) {
  if (!status.ok()) channel_.Error(status);
}

void Session::OnReport(const Report& report) {
  std::vector<std::string> lines = InfoLines(report, search_display_);
  if (report.with_move_stats) {
    for (std::string& line : MoveStatLines(report)) lines.push_back(std::move(line));
  }
  channel_.Send(lines);
}

void Session::OnGameOver(bool checkmate) {
  channel_.Send({checkmate ? "info depth 0 score mate 0" : "info depth 0 score cp 0"});
}

void Session::OnMemoryFull() {
  channel_.Notice("The search has reached its memory limit, and goes on by forgetting old lines");
}

void Session::OnBestMove(chess::Move best, chess::Move ponder) {
  std::string line = "bestmove " + chess::ToUci(best, search_display_.chess960);
  if (!ponder.is_null()) line += " ponder " + chess::ToUci(ponder, search_display_.chess960);
  channel_.Send({line});
}

}  // namespace salvo
