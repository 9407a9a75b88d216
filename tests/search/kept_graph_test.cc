// What the graph has kept may make an answer better, but never an answer to another question.
#include <random>

#include "chess/fen.h"
#include "chess/notation.h"
#include "support/games.h"
#include "support/search_rig.h"
#include "support/shared_data.h"

namespace salvo {
namespace {

// Many moves lose a piece, which `trivial` sees by counting material.
constexpr const char* kSharp[] = {
    "r1bqkbnr/pppp1ppp/2n5/4p3/4P3/5N2/PPPP1PPP/RNBQKB1R w KQkq - 2 3",
    "rnb1kbnr/ppp1pppp/8/3q4/8/2N5/PPPP1PPP/R1BQKBNR b KQkq - 1 3",
    "r3k3/ppp2ppp/8/3N4/8/8/PPP2PPP/4K3 w - - 0 1"};

Limits Only(const chess::Game& game, const char* move, int64_t nodes) {
  Limits limits;
  limits.nodes = nodes;
  limits.search_moves = {chess::ParseUci(game.position(), move).value()};
  return limits;
}

float QOf(const Report& report) { return report.moves[0].edge.value.q(); }

TEST(KeptGraph, DoesNotPlayAMoveForHavingBeenAskedAboutIt) {
  SearchRig rig("trivial");
  const chess::Game game = GameFrom(kSharp[0]);
  rig.Run(game, Only(game, "f1a6", 500));
  const Report report = rig.Run(game, 500);
  EXPECT_NE(chess::ToUci(report.moves[0].edge.move, false), "f1a6");
  EXPECT_EQ(report.progress.new_nodes, 500);
}

TEST(KeptGraph, GivesAMoveThatIsAskedAboutItsOwnScore) {
  SearchRig rig("trivial");
  const chess::Game game = GameFrom(kSharp[0]);
  rig.Run(game, 500);
  const Report kept = rig.Run(game, Only(game, "f1a6", 500));
  EXPECT_GE(kept.moves[0].edge.visits, 499U);
  EXPECT_NEAR(QOf(kept), QOf(SearchRig("trivial").Run(game, Only(game, "f1a6", 500))), 0.05);
}

TEST(KeptGraph, DoesNotValueAPositionByTheMovesThatWereAskedAbout) {
  SearchRig rig("trivial");
  const chess::Game before = GameFrom(std::string(chess::kStartFen), "e2e4 e7e5 g1f3");
  const chess::Game after = GameFrom(std::string(chess::kStartFen), "e2e4 e7e5 g1f3 b8c6");
  rig.Run(after, Only(after, "f1a6", 3000));
  const Limits question = Only(before, "b8c6", 300);
  EXPECT_NEAR(QOf(rig.Run(before, question)), QOf(SearchRig("trivial").Run(before, question)),
              0.05);
}

TEST(KeptGraph, ForgetsARepetitionThatNowLiesBeforeTheRoot) {
  SearchRig rig("trivial");
  const std::string fen = "6k1/8/8/8/8/q7/8/6NK b - - 0 1";
  const chess::Game start = GameFrom(fen);
  const chess::Game later = GameFrom(fen, "a3a2 g1f3 a2a3");
  // The search finds that going back to the start would save White, and that Black must not let it.
  rig.options.exploration.cpuct = 20;
  rig.Run(start, Only(start, "a3a2", 200'000));
  const Limits question = Only(later, "f3g1", 3);
  ASSERT_LT(QOf(SearchRig("trivial").Run(later, question)), -0.5);
  EXPECT_LT(QOf(rig.Run(later, question)), -0.5);
}

TEST(KeptGraph, TakesInARefutationThatWasFoundFurtherDown) {
  SearchRig rig("trivial");
  // Taking the pawn loses the queen, which one visit does not show.
  const chess::Game game = GameFrom("4k3/8/2p5/3p4/8/8/8/3QK3 w - - 0 1");
  ASSERT_GT(QOf(rig.Run(game, Only(game, "d1d5", 2))), 0.5);
  rig.Run(GameFrom("4k3/8/2p5/3p4/8/8/8/3QK3 w - - 0 1", "d1d5"), 500);
  EXPECT_LT(QOf(rig.Run(game, Only(game, "d1d5", 2))), 0);
}

Limits RandomQuestion(const chess::Game& game, std::mt19937& random) {
  Limits limits;
  limits.nodes = std::array{1, 400, 400, 1500}[random() % 4];
  const chess::LegalMoves legal(game.position());
  for (int moves = random() % 2 == 0 ? 0 : 1 + random() % 3; moves > 0; --moves)
    limits.search_moves.push_back(legal[static_cast<int>(random() % legal.size())]);
  return limits;
}

// The judge is a longer search of the one move, in a graph of its own.
float WorthOf(const chess::Game& game, chess::Move move, const chess::Tablebases* tablebases) {
  SearchRig judge("trivial");
  judge.tablebases = tablebases;
  return QOf(judge.Run(game, Only(game, chess::ToUci(move, false).c_str(), 1500)));
}

// How much worse the kept graph's answers were than the fresh ones', in Q. Either search may
// overlook a tactic by chance, so only the means are judged. A piece is worth over 0.5.
struct Shortfall {
  void Check() const {
    EXPECT_GE(answers, 30);
    EXPECT_LT(of_moves / answers, 0.02);
    EXPECT_LT(of_scores / answers, 0.02);
  }

  double of_moves = 0;
  double of_scores = 0;
  int answers = 0;
};

void CompareKeptWithFresh(const char* fen, int seed, const chess::Tablebases* tablebases,
                          Shortfall& shortfall) {
  std::mt19937 random(seed);
  SearchRig kept("trivial");
  chess::Game game = GameFrom(fen);
  for (int step = 0; step < 12; ++step) {
    SCOPED_TRACE(testing::Message()
                 << "seed " << seed << ", step " << step << ", " << ToFen(game.position()));
    SearchRig fresh("trivial");
    kept.tablebases = fresh.tablebases = random() % 3 > 0 ? tablebases : nullptr;
    const Limits limits = RandomQuestion(game, random);
    const Edge ours = kept.Run(game, limits).moves[0].edge;
    const Edge theirs = fresh.Run(game, limits).moves[0].edge;
    if (limits.nodes == 1) {
      EXPECT_EQ(ours.move, theirs.move);
      EXPECT_EQ(ours.visits, 0U);
      continue;
    }
    EXPECT_TRUE(limits.search_moves.empty() || std::ranges::count(limits.search_moves, ours.move));
    // Without the tables, nothing that they proved may show.
    EXPECT_TRUE(kept.tablebases || !ours.proof.decisive() || ours.proof.is_mate());
    const float ours_worth = WorthOf(game, ours.move, kept.tablebases);
    const float theirs_worth = WorthOf(game, theirs.move, kept.tablebases);
    shortfall.of_moves += theirs_worth - ours_worth;
    shortfall.of_scores +=
        std::abs(ours.value.q() - ours_worth) - std::abs(theirs.value.q() - theirs_worth);
    ++shortfall.answers;

    if (const int way = static_cast<int>(random() % 3); way == 0) {
      game.Play(ours.move);
      if (game.ending() != chess::Ending::kNone) game.Undo();
    } else if (way == 1 && game.length() > 0) {
      game.Undo();
    }
  }
}

TEST(KeptGraph, IsAsSoundAsAFreshOneOverRandomQuestions) {
  Shortfall shortfall;
  for (int seed = 0; seed < 15; ++seed)
    CompareKeptWithFresh(kSharp[seed % 3], seed, nullptr, shortfall);
  shortfall.Check();
}

TEST(KeptGraph, IsAsSoundAsAFreshOneAroundTheTablebases) {
  SKIP_WITHOUT_SHARED_DATA();
  const chess::Tablebases tablebases(SharedData("syzygy").string());
  Shortfall shortfall;
  for (int seed = 0; seed < 12; ++seed)
    CompareKeptWithFresh("4k3/8/8/8/8/2r5/1Q6/K6n w - - 3 1", seed, &tablebases, shortfall);
  shortfall.Check();
}

}  // namespace
}  // namespace salvo
