#include "selfplay/sprt.h"

#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

namespace salvo {

std::optional<Sprt::Claims> Sprt::Claims::Parse(const std::string& text) {
  constexpr double kMostElo = 1000;
  const std::vector<std::string> parts = absl::StrSplit(text, ',');
  Claims claims{};
  const bool valid = parts.size() == 2 && absl::SimpleAtod(parts[0], &claims.elo0) &&
                     absl::SimpleAtod(parts[1], &claims.elo1) && claims.elo0 >= -kMostElo &&
                     claims.elo0 < claims.elo1 && claims.elo1 <= kMostElo;
  return valid ? std::optional(claims) : std::nullopt;
}

void Sprt::Add(int64_t game, int outcome) {
  waiting_[game] = outcome;
  while (verdict() == Verdict::kUndecided && waiting_.contains(counted_games_) &&
         waiting_.contains(counted_games_ + 1)) {
    int half_points = 0;
    for (int i = 0; i < 2; ++i) half_points += 1 + waiting_.extract(counted_games_++).mapped();
    ++pairs_[half_points];
    ratio_ = LogLikelihood(claims_.elo1) - LogLikelihood(claims_.elo0);
  }
}

Sprt::Verdict Sprt::verdict() const {
  if (std::abs(ratio_) < Bound()) return Verdict::kUndecided;
  return ratio_ > 0 ? Verdict::kElo1 : Verdict::kElo0;
}

// That of the likeliest distribution of pairs whose mean score fits the Elo, less a term that is
// the same for every Elo. Such a distribution divides each observed frequency by 1 + tilt * (its
// score less the mean), for the tilt that makes the likelihood least. Unlike the usual normal
// approximation this needs no estimate of the variance, so it holds from the first pair.
double Sprt::LogLikelihood(double elo) const {
  const double mean = 1 / (1 + std::pow(10, -elo / 400));
  const auto sum_over_pairs = [&](auto term) {
    double sum = 0;
    for (int half_points = 0; half_points < std::ssize(pairs_); ++half_points) {
      if (pairs_[half_points] > 0)
        sum += static_cast<double>(pairs_[half_points]) * term(half_points / 4.0 - mean);
    }
    return sum;
  };
  // Outside these, a score of 1 or of 0 would get a negative probability.
  double low = -1 / (1 - mean);
  double high = 1 / mean;
  constexpr int kBisections = 40;
  for (int i = 0; i < kBisections; ++i) {
    const double tilt = (low + high) / 2;
    const double slope = sum_over_pairs([&](double gap) { return gap / (1 + tilt * gap); });
    (slope > 0 ? low : high) = tilt;
  }
  return -sum_over_pairs([&](double gap) { return std::log1p((low + high) / 2 * gap); });
}

}  // namespace salvo
