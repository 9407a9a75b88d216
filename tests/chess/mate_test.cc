#include "chess/mate.h"

#include <gtest/gtest.h>

#include "chess/fen.h"
#include "chess/movegen.h"
#include "chess/notation.h"
#include "support/games.h"

namespace chess {
namespace {

TEST(MateInOne, IsFoundByEveryKindOfMove) {
  const std::pair<const char*, const char*> cases[] = {
      {"6rk/6pp/8/6N1/8/8/8/K7 w", "g5f7"},
      {"7k/5P1p/7K/8/8/8/8/8 w", "f7f8"},
      {"5K2/8/2qk4/2nPp3/3r4/6B1/B7/3R4 w - e6", "d5e6"},
      {"6bk/7p/5K2/8/8/8/8/B7 w", "f6"}};
  for (const auto& [fen, start] : cases) {
    const Position position = ParseFen(fen)->position;
    EXPECT_TRUE(ToUci(FindMateInOne(position, LegalMoves(position)), false).starts_with(start))
        << fen;
  }
}

TEST(MateInOne, AgreesWithTryingEveryMove) {
  int mates = 0;
  for (uint32_t seed = 0; seed < 60; ++seed) {
    const Game game = salvo::RandomGame(seed, 150);
    for (int ply = 0; ply <= game.length(); ++ply) {
      const Position& position = game.ply(ply).position;
      for (const Move move : LegalMoves(position)) {
        const Position next = position.After(move);
        const bool mate = next.InCheck() && CountLegalMoves(next) == 0;
        ASSERT_EQ(FindMateInOne(position, {&move, 1}) == move, mate) << ToFen(position);
        mates += mate ? 1 : 0;
      }
    }
  }
  EXPECT_GT(mates, 50);
}

}  // namespace
}  // namespace chess
