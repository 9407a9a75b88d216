// Scores a network on games from PGN or from training files, overall and by the players' ratings.
#pragma once

#include <map>
#include <memory>

#include "data/game_filter.h"
#include "data/network_scores.h"
#include "lczero/training_record.h"
#include "neural/backend.h"

namespace salvo {

class NetworkScorer {
 public:
  static constexpr int kEveryone = -1;

  // The value's target is moved by `q_ratio` from the result toward a record's own estimate.
  static absl::StatusOr<NetworkScorer> Create(std::unique_ptr<Backend> backend, float q_ratio,
                                              int band_width);

  absl::Status Add(const chess::PgnGame& game, const GameFilter& filter);
  // One game's records. `ratings` is empty, or has that of the mover in each.
  absl::Status Add(std::span<const lczero::TrainingRecord> game, bool has_result = true,
                   std::span<const std::optional<int>> ratings = {});

  // By the lowest rating of each band, after kEveryone.
  const std::map<int, NetworkScores>& scores() const { return scores_; }

 private:
  NetworkScorer() = default;

  std::unique_ptr<Backend> backend_;
  std::unique_ptr<Batch> batch_;
  float q_ratio_ = 0;
  int band_width_ = 0;
  std::map<int, NetworkScores> scores_;
};

}  // namespace salvo
