#include "selfplay/sprt.h"

#include <gtest/gtest.h>

#include <random>

namespace salvo {
namespace {

double ExpectedScore(double elo) { return 1 / (1 + std::pow(10, -elo / 400)); }

TEST(Sprt, IsWaldsTestWhenPairsAreOnlyWonOrLost) {
  Sprt test({-5, 20});
  for (int game = 0; game < 60; ++game) test.Add(game, game / 2 % 3 == 0 ? -1 : 1);
  EXPECT_EQ(test.pairs(), (std::array<int64_t, 5>{10, 0, 0, 0, 20}));
  const double low = ExpectedScore(-5), high = ExpectedScore(20);
  EXPECT_NEAR(test.log_likelihood_ratio(),
              20 * std::log(high / low) + 10 * std::log((1 - high) / (1 - low)), 1e-6);
}

TEST(Sprt, ErrsAboutOnceInTwentyTimes) {
  constexpr int kMatches = 400;
  std::mt19937 random(1);
  for (const double elo : {0, 60}) {
    // The opening favours one side, so the two games of a pair differ.
    const double lead = ExpectedScore(elo) - 0.5;
    std::array<std::discrete_distribution<int>, 2> outcomes{
        std::discrete_distribution<int>{0.15 - lead, 0.3, 0.55 + lead},
        std::discrete_distribution<int>{0.55 - lead, 0.3, 0.15 + lead}};
    int wrong = 0;
    for (int match = 0; match < kMatches; ++match) {
      Sprt test({0, 60});
      for (int game = 0; test.verdict() == Sprt::Verdict::kUndecided; ++game)
        test.Add(game, outcomes[game % 2](random) - 1);
      wrong += (test.verdict() == Sprt::Verdict::kElo1) != (elo > 0);
    }
    EXPECT_NEAR(wrong, 0.05 * kMatches, 0.03 * kMatches) << elo;
  }
}

TEST(Sprt, CountsPairsInTheirOrderAndOnlyUntilItsVerdict) {
  Sprt test({0, 100});
  for (int game = 1; game < 200; ++game) test.Add(game, game < 100 ? 1 : -1);
  EXPECT_EQ(test.log_likelihood_ratio(), 0);
  test.Add(0, 1);
  EXPECT_EQ(test.verdict(), Sprt::Verdict::kElo1);
  const auto needed = std::ceil(Sprt::Bound() / std::log(ExpectedScore(100) / 0.5));
  EXPECT_EQ(test.pairs(), (std::array<int64_t, 5>{0, 0, 0, 0, std::lround(needed)}));
}

}  // namespace
}  // namespace salvo
