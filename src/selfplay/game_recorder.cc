#include "selfplay/game_recorder.h"

#include "neural/encoding/policy_index.h"
#include "neural/encoding/record_planes.h"

namespace salvo {

namespace {

int PlyNumber(const chess::Position& position) {
  return 2 * position.fullmove_number() + position.side_to_move();
}

// Rounding can leave a number just outside its range, and lc0's rescorer then refuses the file.
lczero::Estimate InRange(lczero::Estimate estimate) {
  const float q = std::clamp(estimate.q, -1.0f, 1.0f);
  return {q, std::clamp(estimate.d, 0.0f, 1 - std::abs(q)), std::max(estimate.m, 0.0f)};
}

}  // namespace

std::optional<int> OutcomeOf(const std::string& result) {
  if (result == "*") return std::nullopt;
  return result == "1-0" ? 1 : (result == "0-1" ? -1 : 0);
}

void GameRecorder::Add(const chess::Game& game, const Label& label, chess::Move played) {
  lczero::TrainingRecord& record = records_.emplace_back();
  plies_.push_back(PlyNumber(game.position()));
  knows_played_.push_back(label.played || played.is_null() || played == label.best_move);
  const Orientation orientation = DescribePosition(game, format_, fill_, record);
  const auto index_of = [&](chess::Move move) {
    uint16_t index = 0;
    PolicyIndices({&move, 1}, orientation, &index);
    return index;
  };
  float total = 0;
  for (const auto& [move, weight] : label.weights) total += weight;
  for (const auto& [move, weight] : label.weights) {
    float& share = record.probabilities[index_of(move)];
    share = std::min(share + weight / total, 1.0f);
  }
  // People play on past the fifty moves, but lc0 knows no higher clock.
  record.clock = std::min<uint8_t>(record.clock, 100);

  if (label.proven) record.flags |= lczero::TrainingRecord::kProven;
  const lczero::Estimate root = InRange(label.root.value_or(label.best));
  const lczero::Estimate best = InRange(label.best);
  std::tie(record.root_q, record.root_d, record.root_m) = std::tuple(root.q, root.d, root.m);
  std::tie(record.best_q, record.best_d, record.best_m) = std::tuple(best.q, best.d, best.m);
  record.played = InRange(label.played.value_or(label.best));
  record.network = label.network;
  record.visits = static_cast<uint32_t>(std::min<int64_t>(label.visits, UINT32_MAX));
  record.played_index = index_of(played.is_null() ? label.best_move : played);
  record.best_index = index_of(label.best_move);
  record.policy_divergence = label.policy_divergence;
}

const std::vector<lczero::TrainingRecord>& GameRecorder::Finish(std::optional<int> outcome,
                                                                const chess::Position* end,
                                                                uint8_t flags) {
  for (size_t i = 0; i < records_.size(); ++i) {
    lczero::TrainingRecord& record = records_[i];
    record.flags |= flags;
    record.plies_left =
        end ? static_cast<float>(PlyNumber(*end) - plies_[i])
            : records_.back().best_m + static_cast<float>(plies_.back() - plies_[i]);
    if (!knows_played_[i] && i + 1 < records_.size() && plies_[i + 1] == plies_[i] + 1) {
      const lczero::TrainingRecord& next = records_[i + 1];
      record.played = {-next.best_q, next.best_d, next.best_m + 1};
    }
    record.result_q =
        outcome ? static_cast<float>(plies_[i] % 2 == 0 ? *outcome : -*outcome) : record.best_q;
    record.result_d = outcome ? static_cast<float>(*outcome == 0) : record.best_d;
  }
  return records_;
}

}  // namespace salvo
