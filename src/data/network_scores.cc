#include "data/network_scores.h"

#include <algorithm>
#include <cmath>

namespace salvo {
namespace {

// Keeps the loss finite where a network is certain and wrong.
constexpr double kLeastChance = 1e-7;

double PolicyLoss(std::span<const float> logits, std::span<const uint16_t> shares) {
  const double highest = std::ranges::max(logits);
  double exponentials = 0;
  double weighted = 0;
  double total = 0;
  for (size_t i = 0; i < logits.size(); ++i) {
    exponentials += std::exp(logits[i] - highest);
    weighted += shares[i] * (logits[i] - highest);
    total += shares[i];
  }
  return std::log(exponentials) - weighted / total;
}

std::array<double, 3> WinDrawLoss(double q, double d) {
  return {(1 + q - d) / 2, d, (1 - q - d) / 2};
}

}  // namespace

void MeanOverGames::EndGame() {
  if (game_count_ == 0) return;
  ++games_;
  sum_ += game_sum_;
  count_ += game_count_;
  sum_squares_ += game_sum_ * game_sum_;
  count_squares_ += game_count_ * game_count_;
  products_ += game_sum_ * game_count_;
  game_sum_ = game_count_ = 0;
}

double MeanOverGames::error() const {
  if (games_ < 2) return NAN;
  // The squares of how far each game's sum is from its count times the mean.
  const double residuals = sum_squares_ - 2 * mean() * products_ + mean() * mean() * count_squares_;
  return 1.96 * std::sqrt(std::max(residuals, 0.0) * games_ / (games_ - 1)) / count_;
}

void NetworkScores::Add(const Example& example, const Answer& answer, bool has_result,
                        bool has_wdl) {
  const std::span logits(answer.logits.data(), example.move_count);
  const std::span shares(example.shares, example.move_count);
  const size_t likeliest = std::ranges::max_element(logits) - logits.begin();
  move_matching.Add(shares[likeliest] == std::ranges::max(shares) ? 1 : 0);
  policy_loss.Add(PolicyLoss(logits, shares));
  if (!has_result) return;

  q_error.Add(std::pow(answer.q - example.q, 2));
  const double expected = (1 + answer.q) / 2;
  const size_t index =
      std::min(static_cast<size_t>(expected * calibration.size()), calibration.size() - 1);
  calibration[index].expected.Add(expected);
  calibration[index].actual.Add((1 + example.q) / 2);
  if (!has_wdl) return;

  const std::array target = WinDrawLoss(example.q, example.d);
  const std::array chances = WinDrawLoss(answer.q, answer.d);
  double loss = 0;
  for (size_t i = 0; i < target.size(); ++i)
    loss -= target[i] * std::log(std::max(chances[i], kLeastChance));
  value_loss.Add(loss);
}

void NetworkScores::EndGame() {
  for (MeanOverGames* mean : {&move_matching, &policy_loss, &value_loss, &q_error}) mean->EndGame();
  for (CalibrationBin& bin : calibration) {
    bin.expected.EndGame();
    bin.actual.EndGame();
  }
}

std::pair<double, double> NetworkScores::Miscalibration() const {
  double distance = 0;
  double error = 0;
  for (const auto& [expected, actual] : calibration) {
    if (actual.count() == 0) continue;
    const double share = static_cast<double>(actual.count()) / static_cast<double>(q_error.count());
    distance += share * std::abs(expected.mean() - actual.mean());
    // One game's score could be anything.
    error += share * (std::isnan(actual.error()) ? 1 : actual.error());
  }
  return q_error.count() > 0 ? std::pair(distance, error) : std::pair<double, double>(NAN, NAN);
}

}  // namespace salvo
