#include "search/result/score.h"

#include <gmock/gmock.h>

#include <cmath>

namespace salvo {
namespace {

TEST(Score, WdlMuPutsAnEvenChanceOfWinningAtOnePawn) {
  for (const float draw : {0.2f, 0.45f}) {
    EXPECT_NEAR(Centipawns(Value(draw, draw, 0), ScoreType::kWdlMu, /*has_wdl=*/true), 100, 1);
  }
}

TEST(Score, EveryTypeRisesWithTheValueAndStaysInRange) {
  for (size_t type = 0; type < ScoreTypeNames().size(); ++type) {
    int previous = -30'000;
    for (int step = -100; step <= 100; ++step) {
      const float q = static_cast<float>(step) / 100;
      const Value value(q, 0.4f * (1 - std::abs(q)), 0);
      const int score = Centipawns(value, static_cast<ScoreType>(type), /*has_wdl=*/true);
      ASSERT_GE(score, previous) << ScoreTypeNames()[type] << " at " << q;
      previous = score;
    }
    EXPECT_LT(previous, 30'000);
  }
}

TEST(Score, WdlSumsToAThousand) {
  EXPECT_THAT(PerMille(Value(0.3f, 0.5f, 0)), testing::ElementsAre(400, 500, 100));
  EXPECT_THAT(PerMille(Value(-1, 0, 0)), testing::ElementsAre(0, 0, 1000));
}

}  // namespace
}  // namespace salvo
