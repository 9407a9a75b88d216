#include "analysis/position_study.h"

#include <algorithm>
#include <cmath>

#include "search/result/score.h"

namespace salvo {
namespace {

// The end of a longer line rests on very few visits.
constexpr size_t kMaxLinePlies = 12;

// After a comparison with that effort, a loss in this range is close enough to be searched again
// with twice as much. The range narrows around the least loss that is marked. By bench/marks.py,
// each doubling takes away one to three false marks in a hundred.
struct Doubt {
  double effort;
  float least_loss;
  float most_loss;
};
constexpr std::array<Doubt, 3> kDoubts{{{1, 0.025f, 0.3f}, {2, 0.025f, 0.2f}, {4, 0.04f, 0.12f}}};

// Enough to see that a move hangs a piece, and then to confirm the few that seem good.
constexpr double kGlanceEffort = 1.0 / 32;
constexpr double kSecondLookEffort = 1.0 / 8;
// A choice is good if it is clear of an inaccuracy.
constexpr float kGoodChoiceLoss = 0.04f;

Line LineOf(Value value, Proof proof, chess::Color mover, bool has_wdl) {
  const int sign = mover == chess::kWhite ? 1 : -1;
  Line line;
  line.value = Value(static_cast<float>(sign) * value.q(), value.d(), value.m());
  line.centipawns = Centipawns(line.value, ScoreType::kWdlMu, has_wdl);
  if (proof.is_mate()) line.mate = sign * proof.moves_to_mate();
  line.proof = proof;
  return line;
}

Line LineOf(const Report& report, const MoveReport& move, chess::Color mover) {
  const Value value = move.has_value ? move.edge.value : report.root.value;
  const Proof proof = move.edge.proof.known() ? move.edge.proof : move.by_table;
  Line line = LineOf(value, proof, mover, report.network.has_wdl);
  line.moves = move.line;
  line.moves.resize(std::min(line.moves.size(), kMaxLinePlies));
  return line;
}

}  // namespace

PositionStudy::PositionStudy(chess::Game history, chess::Move played, const StudyOptions& options)
    : history_(std::move(history)), played_move_(played), options_(options) {
  const chess::LegalMoves legal(history_.position());
  std::ranges::remove_copy(Searchable(legal), std::back_inserter(other_moves_), played);
  if (!legal.empty()) return;
  const Proof end = Proof::Of(history_.ending());
  verdict_.lines = {LineOf(end.value(), end, mover(), /*has_wdl=*/false)};
}

std::optional<Limits> PositionStudy::NextSearch() const {
  if (has_verdict() && requests_.empty()) return std::nullopt;
  Limits limits;
  limits.nodes = options_.nodes;
  const double effort = has_verdict() ? requests_[0].effort : 1;
  if (options_.move_time_ms > 0)
    limits.move_time = Milliseconds(std::llround(std::ceil(effort * options_.move_time_ms)));
  if (!has_verdict()) return limits;
  // One node is the root's own.
  limits.nodes = 1 + std::llround(std::clamp(effort * options_.nodes, 1.0, 1e18));
  limits.search_moves = requests_[0].moves;
  return limits;
}

void PositionStudy::Take(const Report& report) {
  if (!has_verdict()) {
    verdict_.nodes = report.progress.nodes;
    for (const MoveReport& move : report.moves) {
      // A move without a visit has no value of its own to show.
      if (!move.line.empty() && (move.has_value || !has_verdict()))
        verdict_.lines.push_back(LineOf(report, move, mover()));
    }
    better_ = verdict_.lines[0];
    if (!played_move_.is_null() && !other_moves_.empty())
      requests_.push_back({&played_, {played_move_}, effort_});
    return;
  }
  *requests_[0].answer = LineOf(report, report.moves[0], mover());
  requests_.pop_front();
  if (requests_.empty()) effort_ >= 1 ? Compare() : JudgeChoices();
}

void PositionStudy::Compare() {
  Review review = Review::Of(played_, better_, mover());
  const bool was_first_choice = better_.moves[0] == played_move_;
  const auto doubt = std::ranges::find(kDoubts, effort_, &Doubt::effort);
  // If the first choice has turned out worse than it seemed, it is not yet known what is better.
  if (doubt != kDoubts.end() && review.loss >= doubt->least_loss &&
      (review.loss < doubt->most_loss || was_first_choice)) {
    effort_ *= 2;
    requests_ = {{&better_, other_moves_, effort_}, {&played_, {played_move_}, effort_}};
    return;
  }
  verdict_.review = was_first_choice ? Review() : std::move(review);
  const bool is_worth_practising =
      verdict_.review->mistake || verdict_.review->reason.starts_with(kMissesMate);
  if (!options_.lists_choices || !is_worth_practising) return;

  effort_ = kGlanceEffort;
  std::vector<Choice>& choices = verdict_.review->choices;
  choices = {{better_, true}, {played_, false}};
  choices.reserve(1 + other_moves_.size());  // The requests point into it.
  for (const chess::Move move : other_moves_) {
    if (move != better_.moves[0])
      requests_.push_back({&choices.emplace_back().line, {move}, effort_});
  }
}

void PositionStudy::JudgeChoices() {
  const bool was_a_glance = std::exchange(effort_, kSecondLookEffort) == kGlanceEffort;
  for (Choice& choice : std::span(verdict_.review->choices).subspan(2)) {
    const Review review = Review::Of(choice.line, better_, mover());
    // Where the point is a mate, nothing less will do.
    choice.is_good = review.loss < kGoodChoiceLoss && !review.finds_fault() &&
                     (choice.line.mate || !verdict_.review->reason.starts_with(kMissesMate));
    if (was_a_glance && review.loss < kMistakes[1].least_loss)
      requests_.push_back({&choice.line, {choice.line.moves[0]}, effort_});
  }
}

}  // namespace salvo
