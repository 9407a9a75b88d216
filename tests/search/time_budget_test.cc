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
  const std::optional<TimeBudget> budget = TimeBudget::For(limits, chess::StartPosition(), {});
  if (!budget) return std::nullopt;
  EXPECT_LE(budget->usual, budget->longest);
  return budget->longest;
}

TimeBudget BudgetAtMove(int move, Milliseconds clock, const SearchOptions& options = {}) {
  const std::string fen = "4k3/8/8/8/8/8/8/4K3 w - - 0 " + std::to_string(move);
  return TimeBudget::For(OnTheClock(clock), chess::ParseFen(fen)->position, options).value();
}

// A search of 100 visits a millisecond, in which the best move always leads by the same share.
struct SteadySearch {
  Milliseconds TimeTaken(const TimeBudget& budget, const SearchOptions& options = {}) const {
    for (Milliseconds time = 0ms; time < budget.longest; ++time) {
      const int64_t new_nodes = 100 * (pondered + time).count();
      const int64_t nodes = kept + new_nodes;
      const auto visits = static_cast<int64_t>(lead * static_cast<double>(nodes));
      if (HasThoughtEnough({time, pondered + time, nodes, new_nodes, visits}, budget, options))
        return time;
    }
    return budget.longest;
  }

  double lead;
  int64_t kept = 0;
  Milliseconds pondered = 0ms;
};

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
    clock -= BudgetAtMove(move, clock).usual;
    ASSERT_GE(clock, move <= 20 ? 25s : 200ms);
    ASSERT_LE(clock, move >= 60 ? 10s : 60s);
  }
}

TEST(TimeBudget, OutlastsAGameInWhichEveryMoveIsInDoubt) {
  Milliseconds clock = 60s;
  for (int move = 1; move <= 300; ++move) {
    clock -= BudgetAtMove(move, clock).longest;
    ASSERT_GE(clock, move <= 20 ? 10s : 200ms);
  }
}

TEST(TimeBudget, GivesDoubtfulMovesWhatClearOnesSave) {
  const TimeBudget budget = BudgetAtMove(20, 60s);
  EXPECT_EQ(SteadySearch{-0.2}.TimeTaken(budget), budget.longest);
  EXPECT_GT(SteadySearch{0}.TimeTaken(budget), 2 * budget.usual);
  EXPECT_LT(SteadySearch{0.95}.TimeTaken(budget), budget.usual / 5);
  for (int tenths = 0; tenths < 10; ++tenths) {
    EXPECT_GT(SteadySearch{tenths / 10.0}.TimeTaken(budget),
              SteadySearch{(tenths + 1) / 10.0}.TimeTaken(budget));
  }
}

TEST(TimeBudget, CountsKeptVisitsButOnlyPonderingEarnsAnInstantAnswer) {
  const TimeBudget budget = BudgetAtMove(20, 60s);
  const Milliseconds afresh = SteadySearch{0.3}.TimeTaken(budget);
  EXPECT_LT((SteadySearch{.lead = 0.3, .kept = 100'000}.TimeTaken(budget)), afresh - 400ms);
  EXPECT_GT((SteadySearch{.lead = 0.3, .kept = 100'000'000}.TimeTaken(budget)), budget.usual / 20);
  EXPECT_EQ((SteadySearch{.lead = 0.3, .pondered = 10s}.TimeTaken(budget)), 0ms);
}

TEST(TimeBudget, HeedsTheSmartPruningFactor) {
  const TimeBudget budget = BudgetAtMove(20, 60s);
  SearchOptions options;
  options.smart_pruning_factor = 10;
  const Milliseconds eager = SteadySearch{0.3}.TimeTaken(budget, options);
  // A lead of 0.3 t passes (longest - t) / 10 at a quarter of the longest.
  EXPECT_LE(std::chrono::abs(eager - budget.longest / 4), 1ms);
  options.smart_pruning_factor = 0;
  const TimeBudget fixed = BudgetAtMove(20, 60s, options);
  EXPECT_EQ(fixed.usual, fixed.longest);
  EXPECT_LT(fixed.longest, budget.usual);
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
