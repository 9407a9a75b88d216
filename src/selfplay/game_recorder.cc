#include "selfplay/game_recorder.h"

#include "neural/encoding/policy_index.h"
#include "neural/encoding/record_planes.h"

namespace salvo {

std::optional<int> OutcomeOf(const std::string& result) {
  if (result == "*") return std::nullopt;
  return result == "1-0" ? 1 : (result == "0-1" ? -1 : 0);
}

void GameRecorder::Add(const chess::Game& game, const Label& label, chess::Move played) {
  lczero::TrainingRecord& record = records_.emplace_back();
  plies_.push_back(2 * game.position().fullmove_number() + game.position().side_to_move());
  const Orientation orientation = DescribePosition(game, format_, fill_, record);
  const auto index_of = [&](chess::Move move) {
    uint16_t index = 0;
    PolicyIndices({&move, 1}, orientation, &index);
    return index;
  };
  float total = 0;
  for (const auto& [move, weight] : label.weights) total += weight;
  for (const auto& [move, weight] : label.weights)
    record.probabilities[index_of(move)] += weight / total;
  if (label.proven) record.flags |= lczero::TrainingRecord::kProven;
  record.root_q = label.root.q;
  record.root_d = label.root.d;
  record.root_m = label.root.m;
  record.best_q = label.best.q;
  record.best_d = label.best.d;
  record.best_m = label.best.m;
  record.played = label.played;
  record.network = label.network;
  record.visits = static_cast<uint32_t>(std::min<int64_t>(label.visits, UINT32_MAX));
  record.played_index = index_of(played.is_null() ? label.best_move : played);
  record.best_index = index_of(label.best_move);
  record.policy_divergence = label.policy_divergence;
}

const std::vector<lczero::TrainingRecord>& GameRecorder::Finish(std::optional<int> outcome,
                                                                uint8_t flags) {
  for (size_t i = 0; i < records_.size(); ++i) {
    lczero::TrainingRecord& record = records_[i];
    record.flags |= flags;
    record.plies_left = records_.back().best_m + static_cast<float>(plies_.back() - plies_[i]);
    record.result_q =
        outcome ? static_cast<float>(plies_[i] % 2 == 0 ? *outcome : -*outcome) : record.best_q;
    record.result_d = outcome ? static_cast<float>(*outcome == 0) : record.best_d;
  }
  return records_;
}

}  // namespace salvo
