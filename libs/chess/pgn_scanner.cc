#include "chess/pgn_scanner.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

namespace chess {
namespace {

size_t LengthWhile(absl::string_view text, auto accepts) {
  return std::ranges::find_if_not(text, accepts) - text.begin();
}

bool IsInWord(char c) {
  return !absl::ascii_isspace(c) && c != '(' && c != ')' && c != '{' && c != ';' && c != '[' &&
         c != '$' && c != '\0';
}

// Takes a tag's bracket and name off the text, with the spaces around the name.
absl::string_view TakeTagName(absl::string_view& text) {
  text.remove_prefix(1 + LengthWhile(text.substr(1), absl::ascii_isblank));
  const absl::string_view name = text.substr(
      0,
      LengthWhile(text, [](char c) { return IsInWord(c) && c != '"' && c != ']' && c != '\\'; }));
  text.remove_prefix(name.size() + LengthWhile(text.substr(name.size()), absl::ascii_isblank));
  return name;
}

// `[A "]` is no tag, but the end of a value.
bool StartsWithTag(absl::string_view text) {
  return text[0] == '[' && !TakeTagName(text).empty() && absl::ConsumePrefix(&text, "\"") &&
         !absl::StartsWith(text, "]");
}

// Whether the text starts as "12." and "12…" do, but not as the date 12.03.2024 or the score 0.5.
bool IsMoveNumber(absl::string_view text, size_t digits) {
  text.remove_prefix(digits);
  if (digits == 0 || !absl::ConsumePrefix(&text, ".")) return digits && absl::StartsWith(text, "…");
  return text.empty() || !absl::ascii_isdigit(text[0]) || PlainWord(text.substr(0, 4))[1] == '-';
}

bool HasMoveNumber(absl::string_view text) {
  for (size_t i = 0; i < text.size(); ++i) {
    if (absl::ascii_isdigit(text[i]) && IsMoveNumber(text.substr(i), 1)) return true;
  }
  return false;
}

}  // namespace

std::optional<PgnToken> PgnScanner::Next() {
  while (true) {
    const absl::string_view gap = Take(LengthWhile(rest_, absl::ascii_isspace));
    if (rest_.empty()) return std::nullopt;
    // The standard's escape: a line that starts with a percent sign is not PGN.
    if (rest_[0] == '%' && (offset() == 0 || absl::EndsWith(gap, "\n"))) {
      Take(rest_.find('\n'));
      continue;
    }
    PgnToken token = TakeToken();
    token.gap = gap;
    return token;
  }
}

absl::string_view PgnScanner::Take(size_t length) {
  const absl::string_view taken = rest_.substr(0, length);
  rest_.remove_prefix(taken.size());
  return taken;
}

PgnToken PgnScanner::TakeToken() {
  if (rest_[0] == '[') return TakeTag();
  if (rest_[0] == '{') return TakeComment();
  if (rest_[0] == ';') return {PgnToken::kComment, Take(rest_.find('\n')).substr(1)};
  if (rest_[0] == '(') return {PgnToken::kOpenVariation, Take(1)};
  if (rest_[0] == ')') return {PgnToken::kCloseVariation, Take(1)};
  if (rest_[0] == '\0') return {PgnToken::kNulBytes, Take(rest_.find_first_not_of('\0'))};
  const size_t digits = LengthWhile(rest_, absl::ascii_isdigit);
  if (IsMoveNumber(rest_, digits)) return TakeNumber(digits);
  return {PgnToken::kWord, Take(1 + LengthWhile(rest_.substr(1), IsInWord))};
}

// Many programs escape nothing. So the value ends at the first quote before a bracket, and at an
// escaped one if there is no other.
PgnToken PgnScanner::TakeTag() {
  PgnToken tag{PgnToken::kBadTag, TakeTagName(rest_)};
  const bool has_value = !tag.text.empty() && absl::ConsumePrefix(&rest_, "\"");
  size_t length = 0;
  size_t i = 0;
  for (bool escaped = false; i < rest_.size() && rest_[i] != '\n'; ++i) {
    if (StartsWithTag(rest_.substr(i))) break;
    if (has_value && rest_[i] == '"') {
      const size_t next = i + 1 + LengthWhile(rest_.substr(i + 1), absl::ascii_isblank);
      if (rest_.substr(next, 1) == "]") {
        tag = {PgnToken::kTag, tag.text, rest_.substr(0, i)};
        length = next + 1;
        if (!escaped) break;
      }
    }
    escaped = !escaped && rest_[i] == '\\';
  }
  Take(tag.kind == PgnToken::kTag ? length : i);
  return tag;
}

// After a comment that was cut short, the next brace is one that opens another. Such a brace may
// also be plain text, so it counts only if a tag or a move comes before it.
PgnToken PgnScanner::TakeComment() {
  Take(1);
  for (size_t start = 0;;) {
    const size_t end =
        start + LengthWhile(rest_.substr(start), [](char c) { return c != '{' && c != '}'; });
    if (rest_.substr(end, 1) == "}") return {PgnToken::kComment, Take(end + 1).substr(0, end)};
    const absl::string_view text = rest_.substr(start, end - start);
    const size_t next_game = std::min(LengthBeforeTag(text), text.find("\n1."));
    if (end == rest_.size() || next_game < text.size() || HasMoveNumber(text)) {
      return {PgnToken::kUnclosedComment, Take(start + next_game)};
    }
    start = end + 1;
  }
}

PgnToken PgnScanner::TakeNumber(size_t digits) {
  PgnToken number{PgnToken::kWhiteNumber, Take(digits)};
  absl::ConsumePrefix(&rest_, ".");
  for (absl::string_view next = absl::StripLeadingAsciiWhitespace(rest_);
       absl::ConsumePrefix(&next, ".") || absl::ConsumePrefix(&next, "…"); rest_ = next) {
    number.kind = PgnToken::kBlackNumber;
  }
  return number;
}

size_t LengthBeforeTag(absl::string_view text) {
  size_t length = 0;
  while (length < text.size() && !StartsWithTag(text.substr(length))) ++length;
  return length;
}

std::string PlainWord(absl::string_view word) {
  if (std::ranges::all_of(word, absl::ascii_isascii)) return std::string(word);
  // The last two only choose how a figurine is drawn.
  return absl::StrReplaceAll(
      word, {{"♔", "K"},  {"♕", "Q"},  {"♖", "R"},  {"♗", "B"},     {"♘", "N"},    {"♙", ""},
             {"♚", "K"},  {"♛", "Q"},  {"♜", "R"},  {"♝", "B"},     {"♞", "N"},    {"♟", ""},
             {"‐", "-"},  {"‑", "-"},  {"‒", "-"},  {"–", "-"},     {"—", "-"},    {"−", "-"},
             {"×", "x"},  {"†", "+"},  {"‡", "#"},  {"½", "1/2"},   {"…", "..."},  {"‼", "!!"},
             {"⁇", "??"}, {"⁉", "!?"}, {"⁈", "?!"}, {"\ufe0e", ""}, {"\ufe0f", ""}});
}

std::string ResultIn(absl::string_view word) {
  if (word.empty() || absl::ascii_isalpha(word[0])) return "";  // Most words are moves.
  std::string plain = PlainWord(word);
  std::ranges::replace(plain, ':', '-');
  if (plain == "1/2" || plain == "0.5-0.5" || plain == "0,5-0,5" || plain == "=-=")
    return "1/2-1/2";
  return plain == "1-0" || plain == "0-1" || plain == "1/2-1/2" || plain == "*" ? plain : "";
}

}  // namespace chess
