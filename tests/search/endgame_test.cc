#include <fstream>
#include <random>

#include "chess/fen.h"
#include "chess/notation.h"
#include "support/games.h"
#include "support/scratch_folder.h"
#include "support/search_rig.h"
#include "support/shared_data.h"
#include "support/status_matchers.h"

namespace salvo {
namespace {

using chess::Tablebases;
using chess::Wdl;

constexpr const char* kKingAndPawn = "4k3/8/8/8/8/8/4P3/4K3 w";

// The rig plays both sides. Once it shows a mate, the distance must fall.
chess::Ending PlayOut(SearchRig& rig, const std::string& fen, int nodes) {
  chess::Game game = GameFrom(fen);
  for (int promised = INT32_MAX; game.ending() == chess::Ending::kNone;) {
    const Edge best = rig.Run(game, nodes).moves[0].edge;
    if (game.length() % 2 == 0 && (promised < INT32_MAX || best.proof.is_mate())) {
      EXPECT_TRUE(best.proof.is_mate() && best.proof.wins()) << ToFen(game.position());
      EXPECT_LT(best.proof.plies(), std::exchange(promised, best.proof.plies()));
    }
    game.Play(best.move);
  }
  return game.ending();
}

std::string CopyOfTables(const ScratchFolder& folder, const std::string& extension) {
  for (const auto& file : std::filesystem::directory_iterator(SharedData("syzygy"))) {
    if (file.path().extension() != extension) continue;
    std::filesystem::copy_file(file.path(), folder.path(file.path().filename().string()));
  }
  return folder.path();
}

TEST(Proof, RanksMatesAboveTheTablesAndKeepsItsSideAtAnyDistance) {
  Proof mate = Proof::Of(chess::Ending::kCheckmate).OnePlyEarlier();
  EXPECT_GT(mate.merit(), Proof::Of(Wdl::kWin).merit());
  EXPECT_GT(Proof::Of(Wdl::kLoss).merit(), mate.OnePlyEarlier().merit());
  EXPECT_FALSE(Proof::Of(Wdl::kWin).is_mate());
  EXPECT_FALSE(Proof::Of(Wdl::kCursedWin).decisive());
  for (int plies = 1; plies < 600; ++plies, mate = mate.OnePlyEarlier()) {
    ASSERT_EQ(mate.wins(), plies % 2 == 1);
    ASSERT_EQ(mate.loses(), plies % 2 == 0);
    ASSERT_TRUE(!mate.is_mate() || mate.plies() == plies);
  }
}

TEST(Endgame, MatesABareKingWhateverTheNetworkThinks) {
  for (const char* fen : {"8/8/8/4k3/8/8/8/R3K3 w", "q3k3/8/8/8/3K4/8/8/8 b"}) {
    SearchRig rig("random", "uniform=true");
    EXPECT_EQ(PlayOut(rig, fen, 800), chess::Ending::kCheckmate) << fen;
  }
}

TEST(Tablebases, WinWithOrWithoutDistances) {
  SKIP_WITHOUT_SHARED_DATA();
  const ScratchFolder folder;
  for (const std::string& path : {CopyOfTables(folder, ".rtbw"), SharedData("syzygy").string()}) {
    const Tablebases tables(path);
    SearchRig rig;
    rig.tablebases = &tables;
    const Report report = rig.Run(GameFrom(kKingAndPawn), 50);
    EXPECT_THAT((std::array{ToUci(report.moves[0].edge.move, false),
                            ToUci(report.moves[1].edge.move, false)}),
                testing::UnorderedElementsAre("e1d2", "e1f2"));
    EXPECT_TRUE(report.moves[1].edge.proof.wins());
    EXPECT_FALSE(report.moves[2].allowed);
    EXPECT_FALSE(report.moves[5].line.empty());
    EXPECT_EQ(PlayOut(rig, kKingAndPawn, 800), chess::Ending::kCheckmate) << path;
  }
}

TEST(Tablebases, WinTheLongestEndingsInsideTheFiftyMoves) {
  SKIP_WITHOUT_SHARED_DATA();
  const Tablebases tables(SharedData("syzygy").string());
  for (const char* fen : {"8/8/8/4k3/8/8/8/KBN5 w", "8/8/2r5/3k4/8/8/8/K5Q1 w"}) {
    SearchRig rig;
    rig.tablebases = &tables;
    EXPECT_EQ(PlayOut(rig, fen, 20), chess::Ending::kCheckmate) << fen;
  }
}

TEST(Tablebases, ProveTheWayIntoThem) {
  SKIP_WITHOUT_SHARED_DATA();
  const Tablebases tables(SharedData("syzygy").string());
  SearchRig rig;
  rig.tablebases = &tables;
  const Report report = rig.Run(GameFrom("7k/7p/8/3r4/8/8/8/K2Q4 w"), 5000);
  EXPECT_EQ(ToUci(report.moves[0].edge.move, false), "d1d5");
  EXPECT_TRUE(report.moves[0].edge.proof.wins());
  EXPECT_FALSE(report.moves[0].edge.proof.is_mate());
  EXPECT_GT(report.progress.tablebase_hits, 0);
}

}  // namespace
}  // namespace salvo
