#include "backends/wrappers/spread_backend.h"

#include <gmock/gmock.h>

#include <numeric>
#include <random>
#include <thread>

#include "backends/registry.h"
#include "support/answers.h"
#include "support/games.h"

namespace salvo {
namespace {

std::vector<int> SharesOf(int positions, const std::vector<CostModel>& costs,
                          const std::vector<double>& queued) {
  std::vector<int> shares(costs.size());
  ShareOut(positions, costs, queued, shares);
  return shares;
}

TEST(SpreadBackend, SharesInProportionToSpeedAndSparesTheBusy) {
  using testing::ElementsAre;
  EXPECT_THAT(SharesOf(700, {{1, 1}, {1, 2}, {1, 4}}, {0, 0, 0}), ElementsAre(400, 200, 100));
  EXPECT_THAT(SharesOf(100, {{1, 1}, {1, 1}}, {40, 0}), ElementsAre(30, 70));
  EXPECT_THAT(SharesOf(8, {{50, 1}, {1, 1}}, {0, 0}), ElementsAre(0, 8));
}

TEST(SpreadBackend, SharesOutEveryPositionOnce) {
  std::mt19937 random(1);
  const auto any = [&] { return std::exp(std::uniform_real_distribution(-14.0, 0.0)(random)); };
  for (int round = 0; round < 3000; ++round) {
    std::vector<CostModel> costs(1 + random() % 8);
    std::vector<double> queued(costs.size());
    std::ranges::generate(costs, [&] { return CostModel{any(), any()}; });
    std::ranges::generate(queued, any);
    const int positions = 1 + round % 1024;
    const std::vector<int> shares = SharesOf(positions, costs, queued);
    ASSERT_EQ(std::reduce(shares.begin(), shares.end()), positions);
    ASSERT_GE(std::ranges::min(shares), 0);
  }
}

// The seeds differ, so each answer shows which device gave it.
TEST(SpreadBackend, GivesAFasterDeviceMoreAndKeepsTheOrder) {
  const auto load = [](const char* name, const char* options) {
    return LoadBackend({"", name, options}, [](const auto&) {}).value();
  };
  std::vector<chess::Game> games;
  for (uint32_t seed = 0; seed < 200; ++seed) games.push_back(RandomGame(seed, 5));
  const std::vector<Answer> of_slow = AnswersOf(*load("random", "seed=1"), games);
  const std::vector<Answer> of_fast = AnswersOf(*load("random", "seed=2"), games);
  const std::unique_ptr<Backend> spread =
      load("demux", "backend=random,(seed=1,position_delay=0.3),(seed=2,position_delay=0.1)");
  const auto share_of_fast = [&] {
    const std::vector<Answer> answers = AnswersOf(*spread, games);
    int count = 0;
    for (size_t i = 0; i < games.size(); ++i) {
      EXPECT_THAT(answers[i].q, testing::AnyOf(of_slow[i].q, of_fast[i].q));
      count += answers[i].q == of_fast[i].q ? 1 : 0;
    }
    return count;
  };
  EXPECT_NEAR(share_of_fast(), 150, 35);
  const std::jthread other(share_of_fast);
  share_of_fast();
}

}  // namespace
}  // namespace salvo
