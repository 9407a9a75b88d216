// A sequential probability ratio test, which ends a match as soon as its games tell two claims
// about the Elo apart. It counts pairs of games from one opening, since their results are
// correlated.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace salvo {

class Sprt {
 public:
  // The first player's lead, by the claim that a change is useless and by the claim that it gains.
  struct Claims {
    // From "ELO0,ELO1". Nothing unless the first is the lower, and both are within 1,000 of 0.
    static std::optional<Claims> Parse(const std::string& text);

    double elo0;
    double elo1;
  };
  enum class Verdict { kUndecided, kElo0, kElo1 };

  // At this, either wrong verdict has a chance of 5%.
  static double Bound() { return std::log(0.95 / 0.05); }

  explicit Sprt(Claims claims) : claims_(claims) {}

  // Games 2n and 2n + 1 are a pair, and the outcome is for the first player. They may come in any
  // order but count in that of their numbers, or short games would have too much say. None counts
  // after the verdict.
  void Add(int64_t game, int outcome);

  const Claims& claims() const { return claims_; }
  // How many pairs gave the first player 0, 1/2, 1, 3/2 and 2 points.
  const std::array<int64_t, 5>& pairs() const { return pairs_; }
  double log_likelihood_ratio() const { return ratio_; }
  Verdict verdict() const;

 private:
  double LogLikelihood(double elo) const;

  Claims claims_;
  std::array<int64_t, 5> pairs_{};
  double ratio_ = 0;
  int64_t counted_games_ = 0;
  std::map<int64_t, int> waiting_;
};

}  // namespace salvo
