#include "search/result/temperature.h"

#include <algorithm>
#include <cmath>

namespace salvo {

float TemperatureAt(const TemperatureOptions& options, int fullmove_number) {
  if (options.cutoff_move > 0 && fullmove_number >= options.cutoff_move) return options.endgame;
  if (options.start == 0 || options.decay_moves == 0) return options.start;
  const float decayed = static_cast<float>(fullmove_number - 1 - options.decay_delay_moves) /
                        static_cast<float>(options.decay_moves);
  return std::max(options.start * std::clamp(1 - decayed, 0.0f, 1.0f), options.endgame);
}

int DrawMove(std::span<const MoveToDraw> moves, const TemperatureOptions& options,
             float temperature, std::mt19937& random) {
  const bool visited = std::ranges::any_of(moves, [](auto move) { return move.visits > 0; });
  // The cutoff is in per cent of a win, over which Q moves by 2.
  const float lowest_q = moves[0].q - options.value_cutoff / 50;
  std::vector<double> weights;
  for (const MoveToDraw& move : moves) {
    const float count = move.q < lowest_q ? 0 : std::max(move.visits + options.visit_offset, 0.0f);
    weights.push_back(visited ? count : move.prior);
  }
  const double most = std::ranges::max(weights);
  if (most == 0) return 0;
  for (double& weight : weights) weight = std::pow(weight / most, 1 / temperature);
  return std::discrete_distribution<int>(weights.begin(), weights.end())(random);
}

}  // namespace salvo
