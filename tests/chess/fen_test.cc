#include "chess/fen.h"

#include "chess/movegen.h"
#include "support/games.h"
#include "support/status_matchers.h"

namespace chess {
namespace {

TEST(Fen, RoundTripsWithTheSameKeyThroughRandomGames) {
  for (uint32_t seed = 0; seed < 30; ++seed) {
    const Game game = salvo::RandomGame(seed, 150);
    for (int ply = 0; ply <= game.length(); ++ply) {
      const Position& position = game.ply(ply).position;
      const std::string fen = ToFen(position);
      const absl::StatusOr<ParsedFen> parsed = ParseFen(fen);
      ASSERT_OK(parsed) << fen;
      ASSERT_EQ(ToFen(parsed->position), fen);
      ASSERT_EQ(parsed->position.key(), position.key()) << fen;
    }
  }
}

TEST(Fen, FillsInMissingFieldsAndIgnoresStraySpaces) {
  EXPECT_EQ(ToFen(ParseFen("4k3/8/8/8/8/8/8/4K3")->position), "4k3/8/8/8/8/8/8/4K3 w - - 0 1");
  const Position position = ParseFen("  4k3/8/8/3pP3/8/8/8/4K3 \t W - D6\r\n")->position;
  EXPECT_EQ(ToFen(position), "4k3/8/8/3pP3/8/8/8/4K3 w - d6 0 1");
  EXPECT_EQ(CountLegalMoves(position), 7);
}

TEST(Fen, DropsImpossibleCastlingRights) {
  const ParsedFen no_rook = *ParseFen("4k3/8/8/8/8/8/8/R3K3 w KQ - 0 1");
  EXPECT_EQ(no_rook.dropped_rights, "K");
  EXPECT_EQ(CountLegalMoves(no_rook.position), 16);
  const char* const moved_king = "4k3/8/8/8/8/8/8/R2K3R w KQ - 0 1";
  EXPECT_EQ(ParseFen(moved_king)->dropped_rights, "KQ");
  EXPECT_EQ(CountLegalMoves(ParseFen(moved_king)->position), 24);
  EXPECT_EQ(CountLegalMoves(ParseFen(moved_king, /*chess960=*/true)->position), 26);
}

TEST(Fen, ReadsChess960WhereOnlyThatKeepsBothSidesRights) {
  const char* const shuffled = "br1q1bkr/p1pppppp/1p1n1n2/8/3P3P/7R/PPP1PPP1/BRNQNBK1 w Qkq - 2 4";
  EXPECT_EQ(Count(ParseFenOfEitherKind(shuffled)->position.castling_rooks()), 3);
  EXPECT_EQ(ParseFenOfEitherKind("4k3/8/8/8/8/8/8/R2K3R w KQ")->dropped_rights, "KQ");
}

TEST(Fen, DropsAnImpossibleEnPassantSquare) {
  const ParsedFen parsed = ParseFen("4k3/8/8/8/4p3/8/8/4K3 b - d3 0 1").value();
  EXPECT_EQ(ToFen(parsed.position), "4k3/8/8/8/4p3/8/8/4K3 b - - 0 1");
  EXPECT_THAT(parsed.Notices(), testing::ElementsAre(testing::HasSubstr("en passant square d3")));
}

TEST(Fen, NamesWhatIsWrong) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "empty"},
      {"4k3/8/8/8/8/8/4K3 w", "7 ranks"},
      {"4k4/8/8/8/8/8/8/4K3 w", "rank 8 has 9 squares"},
      {"4k3/8/8/8/8/8/8/4K2X w", "'X' is not a piece"},
      {"P3k3/8/8/8/8/8/8/4K3 w", "pawn on a8"},
      {"8/8/8/8/8/8/4R3/4K3 w", "Black has no king"},
      {"4k3/8/8/8/8/8/8/K3K3 w", "White has 2 kings"},
      {"4k3/8/8/8/8/PPPPPPPP/PPPPPPPP/4K3 w", "over 16 pieces"},
      {"4k3/8/8/8/8/8/4R3/4K3 w", "Black's king is in check"},
      {"4k3/8/8/8/8/8/8/4K3 x", "side to move"},
      {"4k3/8/8/8/8/8/8/4K3 w Z", "castling"},
      {"4k3/8/8/8/8/8/8/4K3 w - e9", "not an en passant square"},
      {"4k3/8/8/8/8/8/8/4K3 w - - -1 1", "counters"},
      {"4k3/8/8/8/8/8/8/4K3 w - - 0 1 e2e4", "'e2e4' follows"}};
  for (const auto& [fen, cause] : cases) EXPECT_FAILS(ParseFen(fen), cause);
}

}  // namespace
}  // namespace chess
