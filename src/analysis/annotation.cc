#include "analysis/annotation.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "chess/notation.h"
#include "chess/pgn_scanner.h"

// The remark on a mistake also records what else Salvo added, so that a later analysis removes just
// that. "Blunder: Nf3 was best." comes with a mark and a variation. "Salvo:" stands for the name if
// the move had someone's mark already, and "better" for "best" if it had a variation with Nf3.
// "Salvo:" also starts the remark on a move that loses too little for a mark.
namespace salvo {
namespace {

using chess::Annotation;
using Annotations = std::vector<Annotation>;

constexpr const char* kHumanChance = "Humans do better ";
constexpr const char* kLinesStart = "[Lines:";

// $1 to $6: from a good move to a dubious one.
bool IsMark(const Annotation& annotation) {
  return annotation.kind == Annotation::kGlyph && annotation.text.size() == 2 &&
         annotation.text >= "$1" && annotation.text <= "$6";
}

// The last variation that starts with the move.
Annotations::iterator FindVariation(Annotations& annotations, const chess::Position& position,
                                    std::optional<chess::Move> move) {
  for (auto each = annotations.end(); move && each != annotations.begin();) {
    if ((--each)->kind != Annotation::kVariation) continue;
    chess::PgnScanner scanner(each->text);
    std::optional<chess::PgnToken> first = scanner.Next();
    while (first && first->kind != chess::PgnToken::kWord) first = scanner.Next();
    if (first && chess::ParseSan(position, std::string(first->text)) == move) return each;
  }
  return annotations.end();
}

// Removes each `start` up to its closing bracket, and returns whether there was one.
bool RemoveBracketed(const char* start, std::string& comment) {
  std::vector<absl::string_view> parts = absl::StrSplit(comment, start);
  for (size_t i = 1; i < parts.size(); ++i) parts[i].remove_prefix(parts[i].find(']') + 1);
  comment = absl::StrJoin(parts, " ");
  absl::RemoveExtraAsciiWhitespace(&comment);
  return parts.size() > 1;
}

bool RemoveEvaluations(std::string& comment) {
  RemoveBracketed(kLinesStart, comment);
  return RemoveBracketed("[%eval", comment);
}

struct Remark {
  const Mistake* mistake;  // Null if Salvo added no mark.
  std::string better_move;
  bool has_variation;
};

std::optional<Remark> TakeRemark(std::string& comment) {
  std::vector<std::string> words = absl::StrSplit(comment, ' ');
  for (auto word = words.begin(); words.end() - word >= 4; ++word) {
    if (word[2] != "was" || (word[3] != "best." && word[3] != "better.")) continue;
    const auto named = std::ranges::find_if(kMistakes, [&](const Mistake& mistake) {
      return *word == absl::StrCat(mistake.name, ":");
    });
    if (named == kMistakes.end() && *word != "Salvo:") continue;
    Remark remark{named == kMistakes.end() ? nullptr : &*named, word[1], word[3] == "best."};
    std::string rest = absl::StrJoin(word + 4, words.end(), " ");
    for (const char* sentence : {kAllowsMate, kMissesMate, kThrowsAway, kHumanChance}) {
      if (rest.starts_with(sentence)) rest.erase(0, rest.find('.') + 1);
      absl::StripLeadingAsciiWhitespace(&rest);
    }
    comment = absl::StrJoin(words.begin(), word, " ") + " " + rest;
    absl::StripAsciiWhitespace(&comment);
    return remark;
  }
  return std::nullopt;
}

void RemoveFromMove(Annotations& annotations, const chess::Position& before) {
  std::vector<Remark> remarks;
  for (auto& [kind, text] : annotations) {
    if (kind != Annotation::kComment) continue;
    RemoveEvaluations(text);
    if (std::optional<Remark> remark = TakeRemark(text)) remarks.push_back(*std::move(remark));
  }
  // Version 0.2.0 added another remark each time, but no one adds this many.
  constexpr size_t kMaxRemarks = 100;
  remarks.resize(std::min(remarks.size(), kMaxRemarks));
  for (const auto& [mistake, better_move, has_variation] : remarks) {
    const auto line = FindVariation(annotations, before, chess::ParseSan(before, better_move));
    if (has_variation && line != annotations.end()) annotations.erase(line);
    const auto mark = std::ranges::find_if(annotations, IsMark);
    if (mistake && mark != annotations.end() && mark->text == mistake->glyph)
      annotations.erase(mark);
  }
}

// As the comment on a position without moves has, after its evaluation.
bool IsOnlyMoves(const std::string& text) {
  const std::vector<absl::string_view> words = absl::StrSplit(text, ' ');
  return std::ranges::all_of(words, [](absl::string_view word) {
    return absl::StartsWith(word, "O-O") || std::ranges::any_of(word, absl::ascii_isdigit);
  });
}

void RemoveEmptyComments(Annotations& annotations) {
  std::erase_if(annotations, [](const Annotation& each) {
    return each.kind == Annotation::kComment && each.text.empty();
  });
}

std::string EvaluationAt(const AnalysedGame& game, size_t ply) {
  return absl::StrCat("[%eval ", game.verdicts[ply].lines[0].Score(), "]");
}

// Empty unless there are several.
std::string LinesAt(const AnalysedGame& game, size_t ply) {
  const std::vector<Line>& lines = game.verdicts[ply].lines;
  const auto append = [&](std::string* text, const Line& line) {
    absl::StrAppend(text, "(", line.Score(), ") ",
                    chess::ToMovetext(game.positions[ply], line.moves));
  };
  return lines.size() < 2
             ? ""
             : absl::StrCat(" ", kLinesStart, " ", absl::StrJoin(lines, "; ", append), "]");
}

void AnnotateMove(const AnalysedGame& game, size_t move, Annotations& annotations) {
  const bool ends_the_game = game.verdicts[move + 1].lines[0].moves.empty();
  std::string comment = ends_the_game ? "" : EvaluationAt(game, move + 1);
  if (const std::optional<Review>& review = game.verdicts[move].review;
      review && review->finds_fault()) {
    const Mistake* const mistake = review->mistake;
    const chess::Position& before = game.positions[move];
    const std::vector<chess::Move>& line = review->better.moves;
    const bool adds_mark = mistake && std::ranges::none_of(annotations, IsMark);
    const bool adds_line = FindVariation(annotations, before, line[0]) == annotations.end();
    absl::StrAppend(&comment, " ", adds_mark ? mistake->name : "Salvo", ": ",
                    chess::ToSan(before, line[0]), adds_line ? " was best." : " was better.");
    if (!review->reason.empty()) absl::StrAppend(&comment, " ", review->reason);
    if (review->human_chance)
      absl::StrAppendFormat(&comment, " %s%.0f%% of the time.", kHumanChance,
                            100 * *review->human_chance);
    if (adds_mark) annotations.insert(annotations.begin(), {Annotation::kGlyph, mistake->glyph});
    if (adds_line) annotations.push_back({Annotation::kVariation, chess::ToMovetext(before, line)});
  }
  comment += LinesAt(game, move + 1);
  const auto after_glyphs = std::ranges::find_if(
      annotations, [](const Annotation& each) { return each.kind != Annotation::kGlyph; });
  if (!comment.empty()) annotations.insert(after_glyphs, {Annotation::kComment, comment});
}

}  // namespace

void RemoveOldAnalysis(AnalysedGame& game) {
  chess::PgnGame& pgn = game.pgn;
  for (size_t move = 0; move + 1 < game.verdicts.size(); ++move) {
    RemoveFromMove(pgn.moves[move].annotations, game.positions[move]);
    RemoveEmptyComments(pgn.moves[move].annotations);
  }
  if (!pgn.moves.empty()) return;
  for (auto& [kind, text] : pgn.preamble) {
    if (kind == Annotation::kComment && RemoveEvaluations(text) && IsOnlyMoves(text)) text.clear();
  }
  RemoveEmptyComments(pgn.preamble);
}

std::string ToAnnotatedPgn(const AnalysedGame& game) {
  chess::PgnGame pgn = game.pgn;
  if (pgn.moves.empty()) {
    const std::string line = chess::ToMovetext(pgn.start, game.verdicts[0].lines[0].moves);
    pgn.preamble.push_back(
        {Annotation::kComment, EvaluationAt(game, 0) + " " + line + LinesAt(game, 0)});
  }
  for (size_t move = 0; move + 1 < game.verdicts.size(); ++move) {
    AnnotateMove(game, move, pgn.moves[move].annotations);
  }
  return chess::ToPgn(pgn);
}

}  // namespace salvo
