// PUCT, the formula by which a node weighs a move's value against how little it has been tried.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "search/graph/node.h"
#include "search/options/search_options.h"
#include "search/rules/root.h"

namespace salvo {

// What the choice at a node depends on, besides the node.
struct SelectionParams {
  static SelectionParams At(int depth, const Root& root, const SearchOptions& options) {
    Exploration exploration = options.exploration;
    if (depth == 0) {
      const Exploration fpu =
          options.at_root.fpu_strategy == FpuStrategy::kSame ? exploration : options.at_root;
      if (options.root_has_own_cpuct) exploration = options.at_root;
      exploration.fpu_strategy = fpu.fpu_strategy;
      exploration.fpu_value = fpu.fpu_value;
    }
    const bool white = (root.game.position().side_to_move() + depth) % 2 == chess::kWhite;
    // Against a bare king nothing else tells the moves apart, so the plies left count for much.
    constexpr MovesLeftOptions kHunt{.slope = 0.05f, .max_effect = 0.8f};
    constexpr MovesLeftOptions kNoBonus{.threshold = 1};
    const MovesLeftOptions& usual = root.knows_moves_left ? options.moves_left : kNoBonus;
    return {exploration, white ? options.draw_score : -options.draw_score,
            root.against_bare_king ? kHunt : usual};
  }

  float Worth(Value value) const { return value.q() + draw_score * value.d(); }

  Exploration exploration;
  float draw_score;
  MovesLeftOptions moves_left;
};

// Scores one node's moves as lc0 does: utility + weight / (1 + visits started).
class Puct {
 public:
  Puct(const SelectionParams& params, const Summary& parent, float visited_probability)
      : params_(params),
        parent_m_(parent.value.m()),
        lopsided_(std::abs(parent.value.q()) > params.moves_left.threshold) {
    const Exploration& options = params.exploration;
    first_play_ =
        options.fpu_strategy == FpuStrategy::kAbsolute
            ? options.fpu_value
            : params.Worth(parent.value) - options.fpu_value * std::sqrt(visited_probability);
    const auto visits = static_cast<float>(static_cast<int64_t>(parent.visits));
    exploration_ =
        (options.cpuct + options.cpuct_factor * LogOfOnePlus(visits / options.cpuct_base)) *
        std::sqrt(std::max(visits - 1, 1.0f));
  }

  float Weight(float probability) const { return exploration_ * probability; }
  // The utility of a move that has no visits yet.
  float first_play() const { return first_play_; }
  float Utility(const Edge& edge) const {
    if (edge.visits == 0) return first_play_;
    return params_.Worth(edge.value) + (lopsided_ ? MovesLeftBonus(edge.value) : 0);
  }

 private:
  // Nearly every node is small enough for the series.
  static float LogOfOnePlus(float x) { return x < 0.01f ? x - 0.5f * x * x : std::log(1 + x); }

  float MovesLeftBonus(Value value) const {
    const MovesLeftOptions& options = params_.moves_left;
    const float certainty =
        std::max(0.0f, std::abs(value.q()) - options.threshold) / (1 - options.threshold);
    const float delay = std::clamp(options.slope * (value.m() - parent_m_), -options.max_effect,
                                   options.max_effect);
    return (value.q() > 0 ? -delay : delay) *
           (options.constant_factor +
            certainty * (options.scaled_factor + options.quadratic_factor * certainty));
  }

  const SelectionParams& params_;
  float first_play_;
  float parent_m_;
  bool lopsided_;
  float exploration_;
};

}  // namespace salvo
