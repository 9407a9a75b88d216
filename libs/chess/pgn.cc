#include "chess/pgn.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/assert.h"
#include "chess/notation.h"

namespace chess {
namespace {

// Black's move has a number only at the start of a run of moves: first, or after an annotation.
std::string NumberedMove(const Position& position, Move move, bool starts_a_run) {
  std::string san = move.is_null() ? "--" : ToSan(position, move);
  if (position.side_to_move() == kWhite) return absl::StrCat(position.fullmove_number(), ". ", san);
  return starts_a_run ? absl::StrCat(position.fullmove_number(), "... ", san) : san;
}

std::string TagLine(const std::string& name, std::string value) {
  std::ranges::replace_if(value, absl::ascii_iscntrl, ' ');
  return absl::StrCat("[", name, " \"",
                      absl::StrReplaceAll(value, {{"\\", "\\\\"}, {"\"", "\\\""}}), "\"]\n");
}

std::string TextOf(const std::vector<Annotation>& annotations) {
  std::string text;
  for (const auto& [kind, content] : annotations) {
    if (kind == Annotation::kGlyph) absl::StrAppend(&text, content, " ");
    if (kind == Annotation::kVariation) absl::StrAppend(&text, "( ", content, " ) ");
    if (kind == Annotation::kComment) absl::StrAppend(&text, InBraces(content), " ");
  }
  return text;
}

// The words, joined where a line must not break.
std::vector<std::string> UnbreakableRuns(const std::string& movetext) {
  std::vector<std::string> runs;
  bool in_command = false;  // Such as [%eval 0.3], which programs look for within a line.
  for (const absl::string_view word :
       absl::StrSplit(movetext, absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty())) {
    // At the start of a line, these two would be taken for an escape or a tag.
    if (!runs.empty() && (in_command || word[0] == '%' || word[0] == '[')) {
      absl::StrAppend(&runs.back(), " ", word);
    } else {
      runs.emplace_back(word);
    }
    if (absl::StrContains(word, ']') || word == "}") in_command = false;
    if (absl::StrContains(word, "[%") && !absl::EndsWith(word, "]")) in_command = true;
  }
  return runs;
}

std::string InShortLines(const std::string& movetext) {
  constexpr size_t kWidth = 79;  // The standard's.
  std::string text;
  size_t column = 0;
  for (const std::string& run : UnbreakableRuns(movetext)) {
    const bool breaks = column + run.size() >= kWidth;
    absl::StrAppend(&text, text.empty() ? "" : (breaks ? "\n" : " "), run);
    column = (breaks ? 0 : column + 1) + run.size();
  }
  return text;
}

}  // namespace

std::string PgnGame::Tag(const std::string& name) const {
  for (const auto& [key, value] : tags) {
    if (absl::EqualsIgnoreCase(key, name)) return value;
  }
  return "";
}

Game PgnGame::Before(size_t move) const {
  Game game(start);
  for (size_t i = 0; i < move; ++i) PlayOrPass(game, moves[i].move);
  return game;
}

Position AfterMoveOrPass(const Position& position, Move move) {
  if (!move.is_null()) return position.After(move);
  SALVO_ASSERT(!position.InCheck());
  Position next;
  for (const Color color : {kWhite, kBlack}) {
    for (const Square square : Squares(position.pieces(color))) {
      next.Put(color, position.TypeOn(square), square);
    }
  }
  next.SetState({.side_to_move = Opponent(position.side_to_move()),
                 .castling_rooks = position.castling_rooks(),
                 .halfmove_clock = position.halfmove_clock() + 1,
                 .fullmove_number = position.fullmove_number() + position.side_to_move()});
  return next;
}

void PlayOrPass(Game& game, Move move) {
  if (!move.is_null()) return game.Play(move);
  game = Game(AfterMoveOrPass(game.position(), move));
}

bool IsChess960(const Position& position) {
  const Bitboard rooks = position.castling_rooks();
  return (rooks & ~(FileMask(0) | FileMask(7))) != 0 ||
         ((rooks & RankMask(0)) != 0 && FileOf(position.king(kWhite)) != 4) ||
         ((rooks & RankMask(7)) != 0 && FileOf(position.king(kBlack)) != 4);
}

std::string InBraces(const std::string& text) {
  return absl::StrCat("{ ", absl::StrReplaceAll(text, {{"{", "("}, {"}", ")"}}), " }");
}

std::string ToMovetext(Position position, const std::vector<Move>& moves) {
  std::string text;
  for (const Move move : moves) {
    absl::StrAppend(&text, text.empty() ? "" : " ", NumberedMove(position, move, text.empty()));
    position = AfterMoveOrPass(position, move);
  }
  return text;
}

std::string ToPgn(const PgnGame& game) {
  std::string text;
  for (const auto& [name, value] : game.tags) text += TagLine(name, value);
  if (game.Tag("Result").empty()) text += TagLine("Result", game.result);
  if (game.chess960 && game.Tag("Variant").empty()) text += TagLine("Variant", "Chess960");
  if (const std::string fen = ToFen(game.start); fen != kStartFen && game.Tag("FEN").empty()) {
    text += TagLine("SetUp", "1") + TagLine("FEN", fen);
  }
  std::string movetext = TextOf(game.preamble);
  Position position = game.start;
  bool starts_a_run = true;
  for (const auto& [move, annotations] : game.moves) {
    absl::StrAppend(&movetext, NumberedMove(position, move, starts_a_run), " ",
                    TextOf(annotations));
    starts_a_run = !annotations.empty();
    position = AfterMoveOrPass(position, move);
  }
  return absl::StrCat(text, "\n", InShortLines(movetext + game.result), "\n\n");
}

}  // namespace chess
