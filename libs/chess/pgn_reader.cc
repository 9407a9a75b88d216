#include "chess/pgn_reader.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "base/assert.h"
#include "chess/pgn_scanner.h"
#include "chess/text_lines.h"

namespace chess {
namespace {

// Follows the tokens of the first game in a text, or of the title before it, to find its end.
class GameBounds {
 public:
  explicit GameBounds(absl::string_view text) : length_(text.size()) {
    PgnScanner scanner(text);
    for (size_t end = 0; const std::optional<PgnToken> token = scanner.Next();
         end = scanner.offset()) {
      if (BeginsTheNextGame(*token)) {
        length_ = end;
        ends_abruptly_ = !absl::StrContains(token->gap, '\n');
        return;
      }
      Add(*token);
    }
  }

  size_t length() const { return length_; }
  bool ends_abruptly() const { return ends_abruptly_; }
  // Anything else is a title.
  bool is_a_game() const {
    return !tags_.empty() || numbered_ ||
           (!first_word_.empty() && ParsePgn({std::string(first_word_)}).ok());
  }

 private:
  bool BeginsTheNextGame(const PgnToken& token) const {
    if (has_result_) return token.kind != PgnToken::kComment;
    const auto line_breaks = std::ranges::count(token.gap, '\n');
    if (token.kind == PgnToken::kWhiteNumber) {
      // In a file without tags or results, only the first move shows where a game begins.
      return token.text == "1" && line_breaks > 0 && in_movetext_ && (numbered_ || tags_.empty()) &&
             (depth_ == 0 || !ResultIn(last_.text).empty());
    }
    if (token.kind != PgnToken::kTag && token.kind != PgnToken::kBadTag) return false;
    if (in_movetext_) return token.kind == PgnToken::kTag || line_breaks > 1;
    // What follows is for a game that breaks off among its tags. Some games do repeat a tag.
    const auto is = [&](absl::string_view name) {
      return absl::EqualsIgnoreCase(token.text, name);
    };
    if (last_.kind == PgnToken::kBadTag && (token.gap.empty() || is("Event"))) return true;
    return !token.text.empty() && !tags_.empty() &&
           (is(tags_[0]) || ((is("Event") || line_breaks > 1) && std::ranges::any_of(tags_, is)));
  }

  void Add(const PgnToken& token) {
    if (token.kind == PgnToken::kTag || token.kind == PgnToken::kBadTag) {
      if (tags_.size() < kMaxPgnTags) tags_.push_back(token.text);
    } else if (token.kind != PgnToken::kComment) {
      // Damage among the tags must not make the rest of them look like another game.
      in_movetext_ = in_movetext_ || token.kind != PgnToken::kNulBytes || tags_.empty();
    }
    if (token.kind == PgnToken::kOpenVariation) ++depth_;
    if (token.kind == PgnToken::kCloseVariation && depth_ > 0) --depth_;
    if (token.is_number()) numbered_ = true;
    if (token.kind == PgnToken::kWord && last_.kind != PgnToken::kNulBytes && depth_ == 0) {
      has_result_ = !ResultIn(token.text).empty();
      if (first_word_.empty() && absl::ascii_isalpha(token.text[0])) first_word_ = token.text;
    }
    last_ = token;
  }

  size_t length_;
  bool ends_abruptly_ = false;
  std::vector<absl::string_view> tags_;  // Their names.
  absl::string_view first_word_;
  PgnToken last_{PgnToken::kComment, ""};
  int depth_ = 0;
  bool in_movetext_ = false;
  bool numbered_ = false;
  bool has_result_ = false;
};

}  // namespace

std::optional<GameText> PgnReader::NextText() {
  while (unreadable_bytes_ <= kMaxUnreadableBytes) {
    const absl::string_view window = Window();
    if (window.empty()) break;
    const GameBounds game(in_overlong_game_ ? "" : window);
    const absl::string_view text =
        window.substr(0, in_overlong_game_ ? LengthBeforeTag(window) : game.length());
    const bool was_named = std::exchange(in_overlong_game_, text.size() > kMaxGameBytes);
    SALVO_ASSERT(was_named || !text.empty());
    GameText found{std::string(text), line_, games_ + 1, game.ends_abruptly()};
    unread_ += text.size();
    line_ += std::ranges::count(text, '\n');

    if (in_overlong_game_) found.fault = absl::InvalidArgumentError("the game is over 4 MiB long");
    if (absl::StrContains(text, '\0')) found.fault = NotText();
    const bool is_readable = found.fault.ok() && game.is_a_game();
    unreadable_bytes_ = is_readable ? 0 : unreadable_bytes_ + text.size();
    if (unreadable_bytes_ > kMaxUnreadableBytes) {
      found.fault = GaveUp();
    } else if (was_named || (found.fault.ok() && !is_readable)) {
      continue;
    }
    ++games_;
    return found;
  }
  return std::nullopt;
}

std::optional<absl::StatusOr<PgnGame>> PgnReader::Next() {
  const std::optional<GameText> text = NextText();
  return text ? std::optional(ParsePgn(*text)) : std::nullopt;
}

absl::string_view PgnReader::Window() {
  if (buffer_.size() - unread_ <= kMaxGameBytes && in_.rdbuf()->sgetc() != EOF) {
    buffer_.erase(0, std::exchange(unread_, 0));
    constexpr size_t kLongestPiece = 1 << 16;  // A longer line is read in pieces.
    for (std::string line;
         buffer_.size() < 2 * kMaxGameBytes && ReadLine(in_, line, kLongestPiece);) {
      if (line.size() <= kLongestPiece) line += '\n';
      MakePlainText(line);
      // Word processors curl the quotes of tags.
      if (line.starts_with('[') && !absl::StrContains(line, '"')) {
        absl::StrReplaceAll({{"“", "\""}, {"”", "\""}, {"„", "\""}}, &line);
      }
      buffer_ += line;
    }
  }
  return absl::string_view(buffer_).substr(unread_, kMaxGameBytes + 1);
}

}  // namespace chess
