#include "chess/pgn_parser.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "base/status_macros.h"
#include "chess/notation.h"
#include "chess/pgn_scanner.h"

namespace chess {
namespace {

// The signs that books put after a move, and the numbers of their glyphs. Signs with 0 say nothing
// new. No sign comes after a shorter one that it starts with.
constexpr std::pair<const char*, int> kSigns[] = {
    {"!!", 3},   {"??", 4},   {"!?", 5},   {"?!", 6},   {"!", 1},    {"?", 2},   {"□", 7},
    {"=/∞", 44}, {"+/=", 14}, {"=/+", 15}, {"+/-", 16}, {"-/+", 17}, {"+=", 14}, {"=+", 15},
    {"+-", 18},  {"-+", 19},  {"=", 10},   {"∞", 13},   {"⩲", 14},   {"⩱", 15},  {"±", 16},
    {"∓", 17},   {"⨀", 22},   {"⟳", 32},   {"↑", 36},   {"→", 40},   {"⇆", 132}, {"∆", 140},
    {"⌓", 142},  {"N", 146},  {"+", 0},    {"#", 0},    {",", 0},    {".", 0},   {"\\", 0}};

// Of a user's text, a message quotes no more than this.
constexpr size_t kQuotedBytes = 60;

bool IsAmong(absl::string_view word, std::initializer_list<const char*> choices) {
  return std::ranges::find(choices, word) != choices.end();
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

std::string TagValue(const PgnToken& tag) {
  return absl::StrReplaceAll(tag.value, {{"\\\"", "\""}, {"\\\\", "\\"}});
}

class GameParser {
 public:
  GameParser(const GameText& text, const salvo::Notifier& notify)
      : text_(text), notify_(notify), place_(text.text.data()) {}

  absl::StatusOr<PgnGame> Run() && {
    RETURN_IF_ERROR(ReadTags());
    RETURN_IF_ERROR(SetUp());
    const bool has_result = TakeResult();
    for (const PgnToken& token : movetext_) {
      place_ = token.text.data();
      RETURN_IF_ERROR(Add(token));
    }
    if (depth_ > 0) return Fault("a variation is never closed");
    if (has_result) return std::move(game_);
    if (text_.ends_abruptly || (game_.moves.empty() && game_.Tag("FEN").empty())) {
      return Fault("the game is cut short");
    }
    if (game_.result != "*") notify_(Named("no result ends the moves, so some may be missing"));
    return std::move(game_);
  }

 private:
  std::string Named(absl::string_view cause) const {
    const std::string white = game_.Tag("White").substr(0, kQuotedBytes);
    const std::string players =
        absl::StrCat(" (", white, " - ", game_.Tag("Black").substr(0, kQuotedBytes), ")");
    return absl::StrCat("game ", text_.number, white.empty() ? "" : players, ", line ",
                        text_.line + std::count(text_.text.data(), place_, '\n'), ": ", cause);
  }
  absl::Status Fault(absl::string_view cause) const {
    return absl::InvalidArgumentError(Named(cause));
  }

  // Keeps the other tokens for later.
  absl::Status ReadTags() {
    PgnScanner scanner(text_.text);
    while (const std::optional<PgnToken> token = scanner.Next()) {
      if (token->kind != PgnToken::kTag) {
        if (text_.fault.ok()) movetext_.push_back(*token);
        continue;
      }
      place_ = token->text.data();
      if (game_.tags.size() == kMaxPgnTags) return Fault("the game has over 256 tags");
      std::string value = TagValue(*token);
      if (absl::EqualsIgnoreCase(token->text, "Result") && !ResultIn(value).empty()) {
        game_.result = value = ResultIn(value);
      }
      game_.tags.emplace_back(token->text, std::move(value));
    }
    return text_.fault.ok() ? absl::OkStatus() : Fault(text_.fault.message());
  }

  absl::Status SetUp() {
    std::string variant = absl::AsciiStrToLower(game_.Tag("Variant"));
    std::erase(variant, ' ');
    game_.chess960 = absl::StrContains(variant, "960") || variant.starts_with("fischer");
    if (!game_.chess960 && !IsAmong(variant, {"", "standard", "normal", "chess", "fromposition"})) {
      return Fault("the variant '" + variant.substr(0, kQuotedBytes) + "' is not chess");
    }
    if (const std::string fen = game_.Tag("FEN"); !fen.empty()) {
      const absl::StatusOr<ParsedFen> parsed =
          game_.chess960 ? ParseFen(fen, /*chess960=*/true) : ParseFenOfEitherKind(fen);
      if (!parsed.ok()) return Fault(parsed.status().message());
      for (const std::string& notice : parsed->Notices()) notify_(Named(notice));
      game_.start = parsed->position;
      game_.chess960 = game_.chess960 || IsChess960(game_.start);
    }
    position_ = game_.start;
    return absl::OkStatus();
  }

  // Takes the result off the movetext, if it has one. Arbiters also write such as "0-0" and "+:-",
  // which are known by being the same as the tag. "1 - 0" has the most words.
  bool TakeResult() {
    auto end = movetext_.end();
    while (end != movetext_.begin() && end[-1].kind == PgnToken::kComment) --end;
    const std::string tag = absl::StrReplaceAll(PlainWord(game_.Tag("Result")), {{" ", ""}});
    std::string words;
    for (auto first = end; first != movetext_.begin() && end - first < 3;) {
      if ((--first)->kind != PgnToken::kWord) break;
      words.insert(0, PlainWord(first->text));
      const std::string result = ResultIn(words);
      if (result.empty() && (words != tag || tag.empty())) continue;
      if (!result.empty() && result != "*") game_.result = result;
      movetext_.erase(first, end);
      return true;
    }
    return false;
  }

  absl::Status Add(const PgnToken& token) {
    switch (token.kind) {
      case PgnToken::kComment:
        AddComment(std::string(token.text));
        return absl::OkStatus();
      case PgnToken::kUnclosedComment:
        return Fault("a comment is never closed");
      case PgnToken::kOpenVariation:
        depth_ == 0 ? Annotate(Annotation::kVariation, "") : AddToVariation("(");
        return ++depth_ > kMaxPgnNesting ? Fault("variations are nested over 256 deep")
                                         : absl::OkStatus();
      case PgnToken::kCloseVariation:
        if (--depth_ > 0) AddToVariation(")");
        return depth_ < 0 ? Fault("a parenthesis closes no variation") : absl::OkStatus();
      case PgnToken::kWhiteNumber:
      case PgnToken::kBlackNumber:
        return AddNumber(token);
      case PgnToken::kWord:
        if (depth_ == 0) return AddWord(PlainWord(token.text));
        if (token.text != "\\") AddToVariation(PlainWord(token.text));  // Some escape a glyph's $.
        return absl::OkStatus();
      default:
        return Fault("a tag is not of the form [Name \"value\"]");
    }
  }

  void AddComment(std::string text) {
    std::ranges::replace(text, '\n', ' ');
    absl::RemoveExtraAsciiWhitespace(&text);
    if (text.empty()) return;
    depth_ == 0 ? Annotate(Annotation::kComment, text) : AddToVariation(InBraces(text));
  }

  // Slips in the numbers are common and harmless, unless they show a piece of another game.
  absl::Status AddNumber(const PgnToken& number) {
    const bool is_white = number.kind == PgnToken::kWhiteNumber;
    if (depth_ > 0) {
      AddToVariation(absl::StrCat(number.text, is_white ? "." : "..."));
    } else if (number.text == "1" && is_white && game_.moves.size() > 1) {
      return Fault("the game is cut short, as its moves start again from 1");
    } else if (number.text != "1" && game_.moves.empty() && game_.tags.empty()) {
      return Fault("the start of the game is missing");
    }
    return absl::OkStatus();
  }

  // A glyph, a number without its dot, or a move and any signs after it. Either may be missing.
  absl::Status AddWord(std::string word) {
    if (word.starts_with('$')) Annotate(Annotation::kGlyph, word);
    if (word.starts_with('$') || std::ranges::all_of(word, absl::ascii_isdigit)) {
      return absl::OkStatus();
    }
    word.erase(0, word.find_first_not_of('.'));
    for (const std::string_view en_passant : {"e.p", "ep"}) {
      if (const size_t at = word.find(en_passant); at != word.npos)
        word.erase(at, en_passant.size());
    }
    // A move ends in a letter or a digit, except for a pass. A lone N is the sign of a novelty.
    size_t length = word == "N" ? 0 : word.size();
    while (length > 0 && !absl::ascii_isalnum(word[length - 1]) && word[length - 1] != '@')
      --length;
    if (length == 0 && word.starts_with("--")) length = 2;
    if (length > 0) RETURN_IF_ERROR(AddMove(word.substr(0, length)));

    absl::string_view signs = absl::string_view(word).substr(length);
    if (length > 0 && position_.InCheck() && absl::StartsWith(signs, "+=")) signs.remove_prefix(1);
    while (!signs.empty()) {
      const auto* const sign = std::ranges::find_if(
          kSigns, [&](const auto& known) { return absl::ConsumePrefix(&signs, known.first); });
      if (sign == std::end(kSigns)) return NotAMove(word);
      if (sign->second > 0) Annotate(Annotation::kGlyph, absl::StrCat("$", sign->second));
      // "???" is one mark.
      if (sign->first[0] == '!' || sign->first[0] == '?') {
        signs.remove_prefix(std::min(signs.find_first_not_of("!?"), signs.size()));
      }
    }
    return absl::OkStatus();
  }

  absl::Status AddMove(const std::string& word) {
    if (game_.moves.size() == kMaxPgnPlies) return Fault("the game has over 20,000 plies");
    const bool passes = IsAmong(word, {"--", "Z0", "z0", "@@@@"}) && !position_.InCheck();
    const std::optional<Move> move = passes ? Move{} : ParseMoveInAnyCase(position_, word);
    if (!move) return NotAMove(word);
    game_.moves.push_back({*move});
    position_ = AfterMoveOrPass(position_, *move);
    return absl::OkStatus();
  }
  absl::Status NotAMove(const std::string& word) const {
    return Fault("'" + word.substr(0, kQuotedBytes) + "' is not one legal move in " +
                 ToFen(position_));
  }

  std::vector<Annotation>& annotations() {
    return game_.moves.empty() ? game_.preamble : game_.moves.back().annotations;
  }
  void Annotate(Annotation::Kind kind, const std::string& text) {
    annotations().push_back({kind, text});
  }
  void AddToVariation(const std::string& text) {
    std::string& variation = annotations().back().text;
    absl::StrAppend(&variation, variation.empty() ? "" : " ", text);
  }

  const GameText& text_;
  const salvo::Notifier& notify_;
  const char* place_;  // What a message is about.
  std::vector<PgnToken> movetext_;
  PgnGame game_;
  Position position_;
  int depth_ = 0;  // Of variations.
};

}  // namespace

absl::StatusOr<PgnGame> ParsePgn(const GameText& text, const salvo::Notifier& notify) {
  return GameParser(text, notify).Run();
}

PgnGame ParsePgnTags(const GameText& text) {
  PgnGame game;
  PgnScanner scanner(text.text);
  while (const std::optional<PgnToken> token = scanner.Next()) {
    if (token->kind == PgnToken::kTag) game.tags.emplace_back(token->text, TagValue(*token));
    if (token->kind == PgnToken::kWord || game.tags.size() == kMaxPgnTags) break;
  }
  return game;
}

}  // namespace chess
