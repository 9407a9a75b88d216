#include "data/game_walk.h"

#include <cmath>

#include "absl/strings/numbers.h"
#include "chess/movegen.h"

namespace salvo {
namespace {

// For White. It follows the marker in pawns, or as a mate such as M5, -M5 or #-5.
std::optional<double> CentipawnsAfter(const std::string& marker,
                                      const std::vector<chess::Annotation>& annotations) {
  for (const auto& [kind, text] : annotations) {
    const size_t at = kind == chess::Annotation::kComment ? text.find(marker) : std::string::npos;
    if (at == std::string::npos) continue;
    const size_t start = at + marker.size();
    const std::string value = text.substr(start, text.find_first_of(" ,]", start) - start);
    if (value.find_first_of("M#") != std::string::npos)
      return value.find('-') == std::string::npos ? 1e4 : -1e4;
    if (double pawns = 0; absl::SimpleAtod(value, &pawns) && std::isfinite(pawns))
      return 100 * pawns;
  }
  return std::nullopt;
}

}  // namespace

GameWalk::GameWalk(chess::PgnGame pgn, const GameFilter& filter, const InputFormat& format,
                   HistoryFill fill)
    : pgn_(std::move(pgn)),
      taken_(filter.TakenMoves(pgn_)),
      game_(pgn_.start),
      recorder_(format, fill) {
  if (chess::CountLegalMoves(pgn_.start) == 0) taken_.clear();
  SkipToTakenMove();
}

std::optional<Label> GameWalk::LabelByResult() const {
  const std::optional<int> outcome = OutcomeOf(pgn_.result);
  if (!outcome || played().is_null()) return std::nullopt;
  const auto q = static_cast<float>(SignOfMover() * *outcome);
  return Label{{{played(), 1}}, played(), {q, 1 - std::abs(q)}};
}

std::optional<Label> GameWalk::LabelByComment() const {
  if (played().is_null()) return std::nullopt;
  // TCEC gives the evaluation that led to a move, and Lichess that of the position after it.
  std::optional<double> score = CentipawnsAfter("wv=", pgn_.moves[ply_].annotations);
  if (!score)
    score =
        CentipawnsAfter("[%eval ", ply_ == 0 ? pgn_.preamble : pgn_.moves[ply_ - 1].annotations);
  if (!score) return std::nullopt;
  return Label{{{played(), 1}}, played(), EstimateOf(SignOfMover() * *score)};
}

void GameWalk::Advance(std::optional<Label> label) {
  if (label) {
    // Only a search of our own has an estimate of the plies left.
    if (!label->root) label->best.m = static_cast<float>(pgn_.moves.size() - ply_);
    recorder_.Add(game_, *label, played());
  }
  Step();
  SkipToTakenMove();
}

const std::vector<lczero::TrainingRecord>& GameWalk::Finish() {
  const std::optional<int> outcome = OutcomeOf(pgn_.result);
  return recorder_.Finish(outcome, outcome ? &game_.position() : nullptr);
}

void GameWalk::Step() {
  if (!pgn_.moves.empty()) chess::PlayOrPass(game_, played());
  ++ply_;
}

void GameWalk::SkipToTakenMove() {
  while (!done() && !taken_[ply_]) Step();
}

}  // namespace salvo
