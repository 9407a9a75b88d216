// How well a network predicts the moves and the results of some games.
#pragma once

#include <array>
#include <span>

#include "neural/learning/example.h"
#include "neural/query.h"

namespace salvo {

// A mean over positions. Those of one game share its result and its players, so the error takes
// each game as one sample.
class MeanOverGames {
 public:
  void Add(double value) {
    game_sum_ += value;
    ++game_count_;
  }
  void EndGame();

  int64_t count() const { return static_cast<int64_t>(count_); }
  double mean() const { return sum_ / count_; }
  // Half the width of the 95% interval. Not a number with fewer than two games.
  double error() const;

 private:
  double game_sum_ = 0;
  double game_count_ = 0;
  double games_ = 0;
  double sum_ = 0;
  double count_ = 0;
  // Of each game's sum and count.
  double sum_squares_ = 0;
  double count_squares_ = 0;
  double products_ = 0;
};

struct NetworkScores {
  // Positions for which the network expected about the same score.
  struct CalibrationBin {
    MeanOverGames expected;
    MeanOverGames actual;
  };

  // A game without a result tells only of the policy.
  void Add(const Example& example, const Answer& answer, bool has_result, bool has_wdl);
  void EndGame();
  // The mean distance between the expected and the actual score of a bin. Its error is the
  // distance that chance alone could make.
  std::pair<double, double> Miscalibration() const;

  MeanOverGames move_matching;  // Whether the likeliest move is the target's.
  MeanOverGames policy_loss;    // Cross-entropy over the legal moves.
  MeanOverGames value_loss;     // Cross-entropy of win, draw and loss, if the network has them.
  MeanOverGames q_error;        // Squared.
  std::array<CalibrationBin, 10> calibration;
};

}  // namespace salvo
