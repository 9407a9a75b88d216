#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "search/node.h"
#include "search/root.h"
#include "search/search_options.h"

namespace salvo {

// What the choice at a node depends on, besides the node.
struct Temperament {
  static Temperament At(int depth, const Root& root, const SearchOptions& options) {
    Exploration exploration = options.exploration;
    if (depth == 0) {
      const Exploration fpu =
          options.at_root.fpu_strategy == FpuStrategy::kSame ? exploration : options.at_root;
      if (options.root_has_own_cpuct) exploration = options.at_root;
      exploration.fpu_strategy = fpu.fpu_strategy;
      exploration.fpu_value = fpu.fpu_value;
    }
    const bool white = (root.game.position().side_to_move() + depth) % 2 == chess::kWhite;
    return {exploration, white ? options.draw_score : -options.draw_score, root.hunts_bare_king};
  }

  float Worth(Value value) const { return value.q() + draw_score * value.d(); }

  Exploration exploration;
  float draw_score;
  bool hunts_bare_king;
};

// Scores one node's moves as lc0 does: utility + weight / (1 + visits started).
class Puct {
 public:
  Puct(const Temperament& temperament, const Summary& parent, float visited_probability)
      : temperament_(temperament),
        parent_m_(parent.value.m()),
        lopsided_(std::abs(parent.value.q()) > kLopsided) {
    const Exploration& options = temperament.exploration;
    first_play_ =
        options.fpu_strategy == FpuStrategy::kAbsolute
            ? options.fpu_value
            : temperament.Worth(parent.value) - options.fpu_value * std::sqrt(visited_probability);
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
    return temperament_.Worth(edge.value) + (lopsided_ ? Urgency(edge.value) : 0);
  }

 private:
  static constexpr float kLopsided = 0.8f;

  // Nearly every node is small enough for the series.
  static float LogOfOnePlus(float x) { return x < 0.01f ? x - 0.5f * x * x : std::log(1 + x); }

  // Favours quick wins and slow losses, once the result is hardly in doubt. Against a bare king
  // nothing else tells the moves apart.
  float Urgency(Value value) const {
    const float certainty = std::max(0.0f, std::abs(value.q()) - kLopsided) / (1 - kLopsided);
    const float later = value.m() - parent_m_;
    const float delay = temperament_.hunts_bare_king
                            ? std::clamp(0.05f * later, -0.8f, 0.8f)
                            : std::clamp(0.0027f * later, -0.0345f, 0.0345f);
    return (value.q() > 0 ? -delay : delay) * certainty * (1.6521f - 0.6521f * certainty);
  }

  const Temperament& temperament_;
  float first_play_;
  float parent_m_;
  bool lopsided_;
  float exploration_;
};

}  // namespace salvo
