#include "uci/commands.h"

#include <algorithm>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/status_macros.h"
#include "chess/fen.h"
#include "chess/notation.h"

namespace salvo {
namespace {

constexpr std::array kNumericArguments{"wtime",    "btime", "winc",  "binc", "movestogo",
                                       "movetime", "nodes", "depth", "mate", "perft"};

std::vector<absl::string_view> WordViews(absl::string_view text) {
  return absl::StrSplit(text, absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty());
}

auto IsWord(const char* keyword) {
  return [keyword](absl::string_view word) { return absl::EqualsIgnoreCase(word, keyword); };
}

bool IsNumericArgument(const std::string& word) {
  return std::ranges::find(kNumericArguments, word) != kNumericArguments.end();
}

bool IsGoKeyword(const std::string& word) {
  return IsNumericArgument(word) || word == "infinite" || word == "ponder" || word == "searchmoves";
}

void ApplyNumbers(const std::map<std::string, int64_t>& numbers, GoCommand& go) {
  const auto number = [&](const char* name) -> std::optional<int64_t> {
    if (!numbers.contains(name)) return std::nullopt;
    return numbers.at(name);
  };
  const auto time = [&](const char* name) -> std::optional<Milliseconds> {
    // Thirty years, which keeps deadlines within the range of the clock.
    constexpr int64_t kLongest = 1'000'000'000'000;
    if (!numbers.contains(name)) return std::nullopt;
    return Milliseconds(std::clamp(numbers.at(name), -kLongest, kLongest));
  };
  go.limits.time_left = {time("wtime"), time("btime")};
  go.limits.increment = {time("winc").value_or(Milliseconds(0)),
                         time("binc").value_or(Milliseconds(0))};
  go.limits.moves_to_go = number("movestogo");
  go.limits.move_time = time("movetime");
  go.limits.nodes = number("nodes");
  go.limits.depth = number("depth");
  go.limits.mate = number("mate");
  go.perft_depth = number("perft");
}

std::vector<chess::Move> ParseSearchMoves(const std::vector<std::string>& words,
                                          const chess::Position& position, const Notifier& notify) {
  std::vector<chess::Move> moves;
  std::vector<std::string> illegal;
  for (const std::string& word : words) {
    if (const std::optional<chess::Move> move = chess::ParseUci(position, word)) {
      moves.push_back(*move);
    } else {
      illegal.push_back(word);
    }
  }
  if (!illegal.empty()) {
    notify(absl::StrCat("Ignoring illegal searchmoves ", absl::StrJoin(illegal, " "),
                        moves.empty() ? "; searching every move" : ""));
  }
  return moves;
}

}  // namespace

absl::StatusOr<chess::Game> ParsePosition(const std::string& arguments, bool chess960,
                                          const Notifier& notify) {
  const std::vector<absl::string_view> words = WordViews(arguments);
  const auto moves = std::ranges::find_if(words, IsWord("moves"));
  chess::Position start = chess::StartPosition();
  if (!words.empty() && IsWord("fen")(words[0])) {
    ASSIGN_OR_RETURN(const chess::ParsedFen fen,
                     chess::ParseFen(absl::StrJoin(words.begin() + 1, moves, " "), chess960));
    for (const std::string& notice : fen.Notices()) notify(notice);
    start = fen.position;
  } else if (moves - words.begin() != 1 || !IsWord("startpos")(words[0])) {
    return absl::InvalidArgumentError("position takes 'startpos' or 'fen FEN', then 'moves ...'");
  }
  chess::Game game(start);
  for (auto word = moves == words.end() ? moves : moves + 1; word != words.end(); ++word) {
    const std::optional<chess::Move> move = chess::ParseUci(game.position(), std::string(*word));
    if (!move) {
      return absl::InvalidArgumentError(
          absl::StrCat("illegal move '", *word, "' in ", chess::ToFen(game.position())));
    }
    game.Play(*move);
  }
  return game;
}

GoCommand ParseGo(const std::string& arguments, const chess::Position& position,
                  const Notifier& notify) {
  GoCommand go;
  const auto fail = [&](const auto&... parts) {
    go.fault.Update(absl::InvalidArgumentError(absl::StrCat(parts...)));
  };
  const std::string lower = absl::AsciiStrToLower(arguments);
  const std::vector<absl::string_view> views = WordViews(lower);
  const std::vector<std::string> words(views.begin(), views.end());
  std::map<std::string, int64_t> numbers;
  for (auto word = words.begin(); word != words.end();) {
    const std::string& keyword = *word++;
    const auto next_keyword = std::find_if(word, words.end(), IsGoKeyword);
    if (keyword == "searchmoves") {
      go.limits.search_moves = ParseSearchMoves({word, next_keyword}, position, notify);
      word = next_keyword;
    } else if (keyword == "infinite" || keyword == "ponder") {
      (keyword == "ponder" ? go.limits.ponder : go.limits.infinite) = true;
    } else if (!IsNumericArgument(keyword)) {
      fail("go has no argument '", keyword, "'");
      word = next_keyword;
    } else if (int64_t value = 0; word != next_keyword && absl::SimpleAtoi(*word, &value)) {
      numbers[keyword] = value;
      ++word;
    } else {
      fail("go ", keyword, " needs a whole number, not '", word != next_keyword ? *word : "", "'");
      word = next_keyword;
    }
  }
  ApplyNumbers(numbers, go);
  if (!go.fault.ok() && !go.limits.infinite && !go.limits.has_clock() &&
      !go.limits.has_fixed_limit()) {
    go.limits.nodes = 1;
  }
  return go;
}

absl::StatusOr<SetOptionCommand> ParseSetOption(const std::string& arguments) {
  const std::vector<absl::string_view> words = WordViews(arguments);
  const auto value = std::ranges::find_if(words, IsWord("value"));
  if (value - words.begin() < 2 || !IsWord("name")(words[0])) {
    return absl::InvalidArgumentError("setoption takes 'name NAME value VALUE'");
  }
  SetOptionCommand command{absl::StrJoin(words.begin() + 1, value, " "), ""};
  if (value != words.end()) {
    command.value = arguments.substr(value->data() + value->size() - arguments.data());
    absl::StripAsciiWhitespace(&command.value);
  }
  return command;
}

}  // namespace salvo
