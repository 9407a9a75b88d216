#include "search/control/time_budget.h"

#include <gtest/gtest.h>

#include "chess/fen.h"

namespace salvo {
namespace {

using namespace std::chrono_literals;

Limits OnTheClock(Milliseconds time, Milliseconds increment = 0ms) {
  Limits limits;
  limits.time_left = {time, 1h};
  limits.increment = {increment, 1h};
  return limits;
}

std::optional<Milliseconds> BudgetAtStart(const Limits& limits) {
  return TimeBudget(limits, chess::StartPosition(), {});
}

TEST(TimeBudget, NeverSpendsWhatIsNotOnTheClock) {
  for (const Milliseconds time : {-50ms, 0ms, 40ms, 250ms, 1000ms, 3'000'000'000ms}) {
    for (const Milliseconds increment : {-5ms, 0ms, 2000ms}) {
      for (const int moves_to_go : {-1, 0, 1, 2, 40}) {
        Limits limits = OnTheClock(time, increment);
        limits.moves_to_go = moves_to_go;
        EXPECT_GE(BudgetAtStart(limits), 0ms);
        EXPECT_LE(BudgetAtStart(limits), std::max(time - 200ms, 0ms));
      }
    }
  }
}

TEST(TimeBudget, UsesMostOfTheClockInAGameButOutlastsALongOne) {
  Milliseconds clock = 60s;
  for (int move = 1; move <= 300; ++move) {
    const std::string fen = "4k3/8/8/8/8/8/8/4K3 w - - 0 " + std::to_string(move);
    clock -= TimeBudget(OnTheClock(clock), chess::ParseFen(fen)->position, {}).value();
    ASSERT_GE(clock, move <= 20 ? 25s : 200ms);
    ASSERT_LE(clock, move >= 60 ? 10s : 60s);
  }
}

TEST(TimeBudget, TakesTheFirstOfSeveralLimits) {
  Limits limits;
  EXPECT_EQ(BudgetAtStart(limits), std::nullopt);
  limits.move_time = 1000ms;
  EXPECT_EQ(BudgetAtStart(limits), 800ms);
  limits.move_time = 60ms;
  EXPECT_EQ(BudgetAtStart(limits), 30ms);
  limits = OnTheClock(1000ms);
  limits.move_time = 1h;
  EXPECT_LT(BudgetAtStart(limits), 100ms);
  limits.infinite = true;
  EXPECT_EQ(BudgetAtStart(limits), std::nullopt);
}

}  // namespace
}  // namespace salvo
