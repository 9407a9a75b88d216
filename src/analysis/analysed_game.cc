#include "analysis/analysed_game.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "chess/notation.h"

namespace salvo {
namespace {

using chess::Annotation;

constexpr std::array<Mistake, 3> kMistakes{{{"Blunder", "$4", "??", 0.15f},
                                            {"Mistake", "$2", "?", 0.1f},
                                            {"Inaccuracy", "$6", "?!", 0.05f}}};

bool JudgesTheMove(const Annotation& annotation) {
  return annotation.kind == Annotation::kGlyph && annotation.text >= "$1" &&
         annotation.text <= "$6" && annotation.text.size() == 2;
}

}  // namespace

std::string Verdict::Score() const {
  return mate ? absl::StrCat("#", *mate) : absl::StrFormat("%.2f", centipawns / 100.0);
}

AnalysedGame::AnalysedGame(chess::PgnGame game)
    : pgn(std::move(game)), positions{pgn.start}, verdicts(pgn.moves.size() + 1) {
  for (const chess::PgnMove& next : pgn.moves)
    positions.push_back(chess::AfterMoveOrPass(positions.back(), next.move));
}

const Mistake* AnalysedGame::MistakeAt(size_t move) const {
  const chess::Move played = pgn.moves[move].move;
  if (played.is_null() || played == verdicts[move].line[0]) return nullptr;
  const float change = (verdicts[move + 1].value.q() - verdicts[move].value.q()) / 2;
  const float loss = positions[move].side_to_move() == chess::kWhite ? -change : change;
  const auto worst =
      std::ranges::find_if(kMistakes, [&](const Mistake& mistake) { return loss >= mistake.loss; });
  return worst == kMistakes.end() ? nullptr : &*worst;
}

std::string ToAnnotatedPgn(const AnalysedGame& game) {
  chess::PgnGame pgn = game.pgn;
  const auto evaluation = [&](size_t position) {
    return absl::StrCat("[%eval ", game.verdicts[position].Score(), "]");
  };
  const auto best_line = [&](size_t position) {
    return chess::ToMovetext(game.positions[position], game.verdicts[position].line);
  };
  if (pgn.moves.empty())
    pgn.preamble.push_back({Annotation::kComment, evaluation(0) + " " + best_line(0)});
  for (size_t i = 0; i < pgn.moves.size(); ++i) {
    std::vector<Annotation>& annotations = pgn.moves[i].annotations;
    std::string comment = game.verdicts[i + 1].line.empty() ? "" : evaluation(i + 1);
    if (const Mistake* mistake = game.MistakeAt(i)) {
      absl::StrAppend(&comment, " ", mistake->name, ": ",
                      chess::ToSan(game.positions[i], game.verdicts[i].line[0]), " was best.");
      if (std::ranges::none_of(annotations, JudgesTheMove))
        annotations.insert(annotations.begin(), {Annotation::kGlyph, mistake->glyph});
      annotations.push_back({Annotation::kVariation, best_line(i)});
    }
    const auto after_glyphs = std::ranges::find_if(
        annotations, [](const Annotation& each) { return each.kind != Annotation::kGlyph; });
    if (!comment.empty()) annotations.insert(after_glyphs, {Annotation::kComment, comment});
  }
  return chess::ToPgn(pgn);
}

}  // namespace salvo
