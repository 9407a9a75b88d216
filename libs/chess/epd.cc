#include "chess/epd.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "base/status_macros.h"
#include "chess/text_lines.h"

namespace chess {
namespace {

// Takes a word or a quoted string off the text. Empty at a semicolon or the end.
std::string TakeEpdWord(absl::string_view& text) {
  text = absl::StripLeadingAsciiWhitespace(text);
  const bool quoted = absl::ConsumePrefix(&text, "\"");
  std::string word(text.substr(0, text.find_first_of(quoted ? "\"" : " \t\v\f;")));
  text.remove_prefix(word.size());
  if (quoted) absl::ConsumePrefix(&text, "\"");
  return word;
}

// Puts the line's operations into the game.
absl::StatusOr<ParsedFen> ParseEpdLine(absl::string_view text, PgnGame& game) {
  constexpr size_t kClock = 4;  // The first of a FEN's two counters, which EPD may lack.
  std::array<std::string, 6> fields{"", "w", "-", "-", "0", "1"};
  for (size_t i = 0; i < fields.size(); ++i) {
    absl::string_view rest = text;
    const std::string word = TakeEpdWord(rest);
    if (word.empty() || (i >= kClock && !std::ranges::all_of(word, absl::ascii_isdigit))) break;
    fields[i] = word;
    text = rest;
  }
  for (; !text.empty(); absl::ConsumePrefix(&text, ";")) {
    const std::string opcode = absl::AsciiStrToLower(TakeEpdWord(text));
    if (opcode.empty()) continue;
    std::vector<std::string>& operands = game.operations[opcode];
    while (!(text = absl::StripLeadingAsciiWhitespace(text)).empty() && text[0] != ';') {
      operands.push_back(TakeEpdWord(text));
    }
    if (opcode == "hmvc" && !operands.empty()) fields[kClock] = operands[0];
    if (opcode == "fmvn" && !operands.empty()) fields[kClock + 1] = operands[0];
    const bool is_remark = opcode.starts_with('c');  // c0 to c9, which may well quote a position.
    if (StartsWithBoard(opcode) || (!is_remark && std::ranges::any_of(operands, StartsWithBoard))) {
      return absl::InvalidArgumentError("it runs into another position");
    }
  }
  return ParseFenOfEitherKind(absl::StrJoin(fields, " "));
}

}  // namespace

std::optional<GameText> EpdReader::NextText() {
  for (std::string line;
       unreadable_bytes_ <= kMaxUnreadableBytes && ReadLine(in_, line, kMaxLineBytes);) {
    GameText found{line, ++line_, positions_ + 1};
    if (line.size() > kMaxLineBytes)
      found.fault = absl::InvalidArgumentError("it is over 64 KiB long");
    while (line.size() > kMaxLineBytes &&
           (unreadable_bytes_ += line.size()) <= kMaxUnreadableBytes) {
      ReadLine(in_, line, kMaxLineBytes);
    }
    if (!MakePlainText(found.text)) found.fault = NotText();
    absl::StripAsciiWhitespace(&found.text);
    const std::string& text = found.text;
    const bool is_comment =
        text.empty() || text[0] == '#' || text[0] == ';' || text.starts_with("//");
    // A board has seven slashes, and half of one is still to be named.
    const bool is_title = positions_ == 0 && std::ranges::count(text, '/') < 4;
    if (found.fault.ok() && (is_comment || is_title)) continue;
    unreadable_bytes_ = found.fault.ok() ? 0 : unreadable_bytes_ + line.size();
    if (unreadable_bytes_ > kMaxUnreadableBytes) found.fault = GaveUp();
    // Each line of UTF-16 has the same fault, and the first is enough.
    if (found.fault == NotText() && std::exchange(after_non_text_, true)) continue;
    after_non_text_ = found.fault == NotText();
    ++positions_;
    return found;
  }
  return std::nullopt;
}

absl::StatusOr<PgnGame> ParseEpd(const GameText& text, const salvo::Notifier& notify) {
  const std::string line = absl::StrCat("line ", text.line);
  PgnGame game;
  absl::StatusOr<ParsedFen> fen = ParseEpdLine(text.text, game);
  if (text.ends_abruptly) fen = absl::InvalidArgumentError("it is cut short");
  if (!text.fault.ok()) fen = text.fault;
  if (!fen.ok())
    return absl::InvalidArgumentError(absl::StrCat(line, ": ", fen.status().message()));
  for (const std::string& notice : fen->Notices()) notify(absl::StrCat(line, ": ", notice));
  game.start = fen->position;
  game.chess960 = IsChess960(game.start);
  const auto id = game.operations.find("id");
  const bool has_id = id != game.operations.end() && !id->second.empty();
  game.tags = {{"Event", has_id ? absl::StrJoin(id->second, " ") : line}};
  return game;
}

bool StartsWithBoard(absl::string_view text) {
  const std::string word = TakeEpdWord(text);
  return std::ranges::count(word, '/') >= 7 && !absl::StrContains(word, "//");
}

}  // namespace chess
