#include "chess/pgn_reader.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "chess/notation.h"
#include "chess/text_lines.h"

namespace chess {
namespace {

// Each is the glyph whose number is its index plus one.
constexpr std::array kMoveSuffixes{"!", "?", "!!", "??", "!?", "?!"};
constexpr std::array<std::pair<const char*, int>, 8> kVerdicts{{{"=", 10},
                                                                {"+=", 14},
                                                                {"=+", 15},
                                                                {"+/-", 16},
                                                                {"-/+", 17},
                                                                {"+-", 18},
                                                                {"-+", 19},
                                                                {"N", 146}}};

bool IsAmong(const std::string& word, std::initializer_list<const char*> choices) {
  return std::ranges::find(choices, word) != choices.end();
}

// Empty unless the word is a result.
std::string ResultIn(const std::string& word) {
  if (IsAmong(word, {"1/2", "½-½"})) return "1/2-1/2";
  return IsAmong(word, {"1-0", "0-1", "1/2-1/2", "*"}) ? word : "";
}

// If the letter case is wrong, only a move that no other reading rivals is taken.
std::optional<Move> ParseMoveInAnyCase(const Position& position, const std::string& word) {
  if (const std::optional<Move> move = ParseSan(position, word)) return move;
  std::string text = absl::AsciiStrToLower(word);
  if (text.starts_with("o-o")) return ParseSan(position, absl::AsciiStrToUpper(word));
  if (const std::optional<Move> move = ParseUci(position, text)) return move;
  const std::optional<Move> by_pawn = ParseSan(position, text);
  text[0] = absl::ascii_toupper(text[0]);
  const std::optional<Move> by_piece = ParseSan(position, text);
  if (by_pawn && by_piece) return std::nullopt;
  return by_pawn ? by_pawn : by_piece;
}

}  // namespace

// Keeps the first fault, and goes on only to find the game's end.
class PgnReader::GameBuilder {
 public:
  explicit GameBuilder(const int& line_number) : line_number_(line_number) {}

  bool ended() const { return ended_; }
  // Anything else before a game's tags is a title.
  bool is_a_game() const { return !game_.tags.empty() || !game_.moves.empty() || numbered_; }
  bool TakesTag(const std::string& name) const {
    return !in_movetext_ && !(absl::EqualsIgnoreCase(name, "Event") && !game_.Tag(name).empty());
  }

  void Fail(const std::string& cause) {
    if (fault_.empty()) fault_ = absl::StrCat("line ", line_number_, ": ", cause);
  }
  bool failed() const { return !fault_.empty(); }

  void CountBytes(size_t bytes) {
    if ((bytes_ += bytes) > kMaxGameBytes) Fail("the game is over 4 MiB long");
  }

  void AddTag(const std::string& name, const std::string& value) {
    if (game_.tags.size() == kMaxTags) return Fail("the game has over 256 tags");
    game_.tags.emplace_back(name, value);
  }

  void AddComment(const std::string& text) {
    if (depth_ == 0) return Annotate(Annotation::kComment, text);
    Quote(absl::StrCat("{ ", absl::StrReplaceAll(text, {{"}", ")"}}), " }"));
  }

  void OpenVariation() {
    StartMovetext();
    if (depth_ == 0) Annotate(Annotation::kVariation, "");
    if (depth_ > 0) Quote("(");
    if (++depth_ > kMaxNesting) Fail("variations are nested over 256 deep");
  }

  void CloseVariation() {
    if (depth_ == 0) return Fail("a parenthesis closes no variation");
    if (--depth_ > 0) Quote(")");
  }

  void AddWord(const std::string& word) {
    StartMovetext();
    if (word == "\\") return;  // Some programs escape the $ of a glyph.
    if (depth_ > 0) return Quote(word);
    if (const std::string result = ResultIn(word); !result.empty()) {
      game_.result = result;
      ended_ = true;
      return;
    }
    const size_t digits = std::min(word.find_first_not_of("0123456789"), word.size());
    const bool has_number = digits == word.size() || word[digits] == '.';
    numbered_ = numbered_ || (has_number && word.starts_with("1."));
    const size_t start = has_number ? word.find_first_not_of('.', digits) : 0;
    if (start != std::string::npos && !failed()) AddMoveOrGlyph(word.substr(start));
  }

  absl::StatusOr<PgnGame> Finish(int number) && {
    StartMovetext();
    if (depth_ > 0) Fail("a variation is never closed");
    if (failed()) {
      const std::string white = game_.Tag("White").substr(0, 60);
      const std::string players =
          absl::StrCat(" (", white, " - ", game_.Tag("Black").substr(0, 60), ")");
      return absl::InvalidArgumentError(
          absl::StrCat("game ", number, white.empty() ? "" : players, ", ", fault_));
    }
    if (const std::string tag = ResultIn(game_.Tag("Result"));
        game_.result == "*" && !tag.empty()) {
      game_.result = tag;
    }
    return std::move(game_);
  }

 private:
  void StartMovetext() {
    if (std::exchange(in_movetext_, true)) return;
    std::string variant = absl::AsciiStrToLower(game_.Tag("Variant"));
    std::erase(variant, ' ');
    game_.chess960 = absl::StrContains(variant, "960") || variant.starts_with("fischer");
    if (!game_.chess960 && !IsAmong(variant, {"", "standard", "normal", "chess", "fromposition"})) {
      Fail("the variant '" + variant.substr(0, 40) + "' is not chess");
    }
    if (const std::string fen = game_.Tag("FEN"); !fen.empty()) SetUp(fen);
    position_ = game_.start;
  }

  void SetUp(const std::string& fen) {
    const absl::StatusOr<ParsedFen> parsed =
        game_.chess960 ? ParseFen(fen, /*chess960=*/true) : ParseFenOfEitherKind(fen);
    if (!parsed.ok()) return Fail(std::string(parsed.status().message()));
    game_.start = parsed->position;
    game_.chess960 = game_.chess960 || IsChess960(game_.start);
  }

  void AddMoveOrGlyph(const std::string& word) {
    if (word[0] == '$') return Annotate(Annotation::kGlyph, word);
    for (const auto& [sign, number] : kVerdicts) {
      if (word == sign) return Annotate(Annotation::kGlyph, absl::StrCat("$", number));
    }
    const size_t length = word.find_last_not_of("!?") + 1;
    if (length > 0 && word != "e.p.") AddMove(word.substr(0, length));
    const auto suffix = std::ranges::find(kMoveSuffixes, word.substr(length));
    if (suffix == kMoveSuffixes.end()) return;
    Annotate(Annotation::kGlyph, absl::StrCat("$", suffix - kMoveSuffixes.begin() + 1));
  }

  void AddMove(const std::string& word) {
    if (game_.moves.size() == kMaxPlies) return Fail("the game has over 20,000 plies");
    const bool passes = IsAmong(word, {"--", "Z0", "z0", "@@@@"}) && !position_.InCheck();
    const std::optional<Move> move = passes ? Move{} : ParseMoveInAnyCase(position_, word);
    if (!move) {
      return Fail(
          absl::StrCat("'", word.substr(0, 40), "' is not one legal move in ", ToFen(position_)));
    }
    game_.moves.push_back({*move});
    position_ = AfterMoveOrPass(position_, *move);
  }

  std::vector<Annotation>& annotations() {
    return game_.moves.empty() ? game_.preamble : game_.moves.back().annotations;
  }
  void Annotate(Annotation::Kind kind, const std::string& text) {
    if (!failed()) annotations().push_back({kind, text});
  }
  void Quote(const std::string& text) {
    if (failed()) return;
    std::string& variation = annotations().back().text;
    absl::StrAppend(&variation, variation.empty() ? "" : " ", text);
  }

  const int& line_number_;
  PgnGame game_;
  Position position_;
  std::string fault_;
  size_t bytes_ = 0;
  int depth_ = 0;
  bool in_movetext_ = false;
  bool numbered_ = false;
  bool ended_ = false;
};

std::optional<absl::StatusOr<PgnGame>> PgnReader::Next() {
  while (!gave_up_) {
    GameBuilder game(line_number_);
    bool has_more = true;
    for (bool ours = true; ours;) {
      rest_ = absl::StripLeadingAsciiWhitespace(rest_);
      if (rest_.empty()) {
        ours = has_more = FillLine(game);
        if (absl::StartsWith(rest_, "%")) rest_ = {};
      } else if (rest_[0] == '[') {
        ours = TakeTag(game);
      } else {
        ours = rest_[0] == '{' || rest_[0] == ';' ? TakeComment(game) : TakeWord(game);
      }
    }
    if (game.is_a_game() || gave_up_) return std::move(game).Finish(++games_);
    if (!has_more) break;
  }
  return std::nullopt;
}

bool PgnReader::FillLine(GameBuilder& game) {
  rest_ = {};
  if (gave_up_ || !ReadLine(in_, line_, kMaxGameBytes)) return false;
  ++line_number_;
  game.CountBytes(line_.size() + 1);
  gave_up_ = line_.size() > kMaxGameBytes;
  if (!MakePlainText(line_)) {
    game.Fail("the file is not text, or is UTF-16");
    gave_up_ = true;
  }
  if (!gave_up_) rest_ = line_;
  return !gave_up_;
}

bool PgnReader::TakeTag(GameBuilder& game) {
  absl::string_view text = absl::StripLeadingAsciiWhitespace(rest_.substr(1));
  const std::string name(text.begin(), std::ranges::find_if(text, [](char c) {
                           return !absl::ascii_isalnum(c) && c != '_';
                         }));
  text = absl::StripLeadingAsciiWhitespace(text.substr(name.size()));
  const bool is_tag = !name.empty() && absl::ConsumePrefix(&text, "\"");
  if (is_tag && !game.TakesTag(name)) return false;
  // Many programs do not escape quotes, so the value ends at the one before a bracket.
  for (std::string value; is_tag && !text.empty(); text.remove_prefix(1)) {
    absl::string_view after = text.substr(1);
    if (text[0] == '"') after = absl::StripLeadingAsciiWhitespace(after);
    if (text[0] == '"' && absl::ConsumePrefix(&after, "]")) {
      game.AddTag(name, value);
      rest_ = after;
      return true;
    }
    if (absl::StartsWith(text, "\\\"") || absl::StartsWith(text, "\\\\")) text.remove_prefix(1);
    value += text[0];
  }
  game.Fail("a tag is not of the form [Name \"value\"]");
  rest_ = {};
  return true;
}

bool PgnReader::TakeComment(GameBuilder& game) {
  const bool braced = rest_[0] == '{';
  rest_.remove_prefix(1);
  std::string text;
  while (braced && !absl::StrContains(rest_, '}')) {
    if (!game.failed()) absl::StrAppend(&text, rest_, " ");
    if (!FillLine(game) || absl::StartsWith(rest_, "[Event \"")) {
      game.Fail("a comment is never closed");
      return false;
    }
  }
  const size_t end = braced ? rest_.find('}') : rest_.size();
  absl::StrAppend(&text, rest_.substr(0, end));
  rest_.remove_prefix(end + (braced ? 1 : 0));
  absl::RemoveExtraAsciiWhitespace(&text);
  if (!text.empty()) game.AddComment(text);
  return true;
}

bool PgnReader::TakeWord(GameBuilder& game) {
  if (game.ended()) return false;
  const bool opens = rest_[0] == '(';
  const bool closes = rest_[0] == ')';
  const size_t end = opens || closes ? 1 : rest_.find_first_of(" \t\v\f(){;[$", 1);
  const std::string word(rest_.substr(0, end));
  rest_.remove_prefix(word.size());
  if (opens) game.OpenVariation();
  if (closes) game.CloseVariation();
  if (!opens && !closes) game.AddWord(word);
  return true;
}

}  // namespace chess
