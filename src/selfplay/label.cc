#include "selfplay/label.h"

#include <algorithm>

namespace salvo {
namespace {

lczero::Estimate ToEstimate(Value value) { return {value.q(), value.d(), value.m()}; }

}  // namespace

Label LabelOf(const Report& report, chess::Move played, float policy_temperature) {
  const auto find = [&](chess::Move move) -> const MoveReport& {
    return *std::ranges::find(report.moves, move,
                              [](const MoveReport& each) { return each.edge.move; });
  };
  const auto estimate = [&](const MoveReport& move) {
    return ToEstimate(move.has_value ? move.edge.value : report.root.value);
  };
  const Edge& best = find(report.best).edge;
  Label label{.weights = {},
              .best_move = report.best,
              .best = estimate(find(report.best)),
              .root = ToEstimate(report.root.value),
              .played = estimate(find(played.is_null() ? report.best : played)),
              .network = ToEstimate(report.root_network_value),
              .proven = best.proof.known(),
              .visits = static_cast<int64_t>(report.root.visits)};
  // The divergence is from the priors at a temperature of 1, and neither side is normalised yet.
  double weights = 0;
  double priors = 0;
  double divergence = 0;
  for (const MoveReport& move : report.moves) {
    float weight = best.visits > 0 ? static_cast<float>(move.edge.visits) : move.network_prior;
    if (best.proof.wins()) weight = move.edge.proof.merit() == best.proof.merit() ? 1 : 0;
    if (!move.allowed) weight = 0;
    if (move.edge.move == report.best) weight = std::max(weight, 1e-9f);
    label.weights.emplace_back(move.edge.move, weight);
    const double prior = std::max(std::pow<double>(move.network_prior, policy_temperature), 1e-30);
    weights += weight;
    priors += prior;
    if (weight > 0) divergence += weight * std::log(weight / prior);
  }
  label.policy_divergence =
      static_cast<float>(std::max(divergence / weights + std::log(priors / weights), 0.0));
  return label;
}

lczero::Estimate EstimateOf(double centipawns) {
  constexpr double kEvenChance = 100;
  constexpr double kSpread = 130;
  const auto chance = [](double lead) {
    return static_cast<float>(1 / (1 + std::exp((kEvenChance - lead) / kSpread)));
  };
  return {chance(centipawns) - chance(-centipawns), 1 - chance(centipawns) - chance(-centipawns),
          0};
}

}  // namespace salvo
