#include <gmock/gmock.h>

#include "chess/fen.h"
#include "chess/notation.h"
#include "search/result/temperature.h"
#include "search/rules/contempt.h"
#include "support/games.h"
#include "support/search_rig.h"

namespace salvo {
namespace {

const chess::Game kStartOfGame(chess::StartPosition());

TEST(Temperature, FallsAndIsCutOff) {
  const TemperatureOptions options{
      .start = 1, .decay_moves = 10, .decay_delay_moves = 5, .cutoff_move = 30, .endgame = 0.25f};
  EXPECT_EQ(TemperatureAt(options, 6), 1);
  EXPECT_EQ(TemperatureAt(options, 11), 0.5f);
  EXPECT_EQ(TemperatureAt(options, 20), 0.25f);
  EXPECT_EQ(TemperatureAt({.start = 1, .cutoff_move = 30}, 29), 1);
  EXPECT_EQ(TemperatureAt({.start = 1, .cutoff_move = 30}, 30), 0);
}

TEST(Temperature, DrawsInProportionToAPowerOfTheVisits) {
  const auto share_of_second = [](std::vector<MoveToDraw> moves, TemperatureOptions options,
                                  float temperature) {
    std::mt19937 random(1);
    double drawn = 0;
    for (int i = 0; i < 4000; ++i) drawn += DrawMove(moves, options, temperature, random);
    return drawn / 4000;
  };
  const std::vector<MoveToDraw> moves{{30, 0.2f, 0.1f}, {10, 0, 0.9f}};
  EXPECT_NEAR(share_of_second(moves, {}, 1), 0.25, 0.02);
  EXPECT_NEAR(share_of_second(moves, {}, 0.5f), 0.1, 0.02);
  EXPECT_NEAR(share_of_second(moves, {.visit_offset = 10}, 1), 1.0 / 3, 0.02);
  EXPECT_EQ(share_of_second(moves, {.value_cutoff = 9}, 1), 0);
  EXPECT_NEAR(share_of_second({{0, -1, 0.6f}, {0, -1, 0.4f}}, {}, 1), 0.4, 0.02);
}

TEST(Temperature, VariesTheMoveButNeverPassesUpAMate) {
  SearchRig rig;
  rig.options.temperature.start = 5;
  std::set<std::string> moves;
  for (int i = 0; i < 30; ++i) {
    moves.insert(ToUci(rig.Run(kStartOfGame, 1).moves[0].line[0], false));
    EXPECT_TRUE(rig.Run(GameFrom("6rk/6pp/8/6N1/8/8/8/K7 w"), 9).moves[0].edge.proof.wins());
  }
  EXPECT_GT(moves.size(), 8U);
}

TEST(Noise, TakesItsShareOfThePriorsAndLeavesNoTrace) {
  SearchRig rig("random", "uniform=true");
  rig.options.noise_epsilon = 0.25f;
  const Report noisy = rig.Run(kStartOfGame, 1);
  float total = 0;
  for (const MoveReport& move : noisy.moves) total += move.prior;
  EXPECT_NEAR(total, 1, 1e-5);
  EXPECT_GT(noisy.moves.front().prior, 0.06f);
  EXPECT_NEAR(noisy.moves.back().prior, 0.75f / 20, 1e-3);
  rig.options.noise_epsilon = 0;
  EXPECT_FLOAT_EQ(rig.Run(kStartOfGame, 1).moves[0].prior, 0.05f);
}

TEST(Contempt, GoesByTheOpponentsName) {
  const auto against = [](const char* contempt) {
    ContemptOptions options;
    options.contempt = contempt;
    options.opponent = "GM 2800 human Some Player";
    options.rating_advantage = 7;
    return ContemptAgainst(options);
  };
  EXPECT_EQ(against(""), 7);
  EXPECT_EQ(against("50,other=1"), 50);
  EXPECT_EQ(against("50, PLAYER = -200,some=3"), -200);
  EXPECT_EQ(against("much"), std::nullopt);
  EXPECT_EQ(against("a=b=3"), std::nullopt);
}

TEST(Contempt, IsWorthItsEloAndIsTakenOutForShow) {
  ContemptOptions options;
  options.contempt = "20";
  options.book_exit_bias = 0;
  const Contempt contempt(options, chess::kBlack);
  const Value even(0, 0.5f, 0);
  const Value black = contempt.Applied(even, chess::kBlack);
  EXPECT_NEAR((1 + black.q()) / 2, 1 / (1 + std::pow(10, -20.0 / 400)), 1e-3);
  EXPECT_NEAR(contempt.Applied(even, chess::kWhite).q(), -black.q(), 1e-4);
  EXPECT_NEAR(contempt.Shown(black, chess::kBlack).q(), 0, 1e-3);
}

TEST(Contempt, CalibratesTheDrawRate) {
  const auto draws = [](float elo, float target) {
    ContemptOptions options;
    options.calibration_elo = elo;
    options.target_draw_rate = target;
    return Contempt(options, std::nullopt).Applied(Value(0, 0.5f, 0), chess::kWhite).d();
  };
  EXPECT_NEAR(draws(0, 0.8f), 0.8f, 1e-3);
  EXPECT_LT(draws(2000, 0), 0.3f);
  EXPECT_GT(draws(3500, 0), 0.9f);
}

TEST(Contempt, DoesNotShareNodesWithASearchWithoutIt) {
  SearchRig rig;
  rig.Run(kStartOfGame, 100);
  rig.options.contempt.contempt = "100";
  EXPECT_EQ(rig.Run(kStartOfGame, 100).progress.new_nodes, 100);
  EXPECT_EQ(rig.Run(kStartOfGame, 100).progress.new_nodes, 0);
}

TEST(DrawScore, DecidesWhetherToRepeat) {
  const chess::Game game =
      GameFrom(std::string(chess::kStartFen), "g1f3 g8f6 f3g1 f6g8 g1f3 g8f6 f3g1");
  for (const float for_white : {-0.9f, 0.9f}) {
    SearchRig rig("trivial");
    rig.options.draw_score = for_white;
    rig.options.exploration.fpu_value = -1;
    const Report report = rig.Run(game, 400);
    const auto repeat = std::ranges::find(report.moves, *chess::ParseUci(game.position(), "f6g8"),
                                          [](const MoveReport& move) { return move.edge.move; });
    EXPECT_NEAR(repeat->utility, -for_white, 1e-3);
    EXPECT_EQ(repeat == report.moves.begin(), for_white < 0);
  }
}

TEST(Exploration, HasItsOwnFirstPlayAtTheRoot) {
  SearchRig rig;
  rig.options.at_root.fpu_strategy = FpuStrategy::kAbsolute;
  rig.options.at_root.fpu_value = 50;
  rig.options.minibatch_size = 1;
  for (const MoveReport& move : rig.Run(kStartOfGame, 21).moves) EXPECT_EQ(move.edge.visits, 1U);
}

TEST(Limits, CountPlayoutsOrEndOnceTheVisitsSettle) {
  SearchRig rig;
  rig.Run(kStartOfGame, 300);
  rig.options.nodes_as_playouts = true;
  EXPECT_EQ(rig.Run(kStartOfGame, 100).progress.nodes, 400);
  rig.options.minimum_kld_gain = 1e-5f;
  EXPECT_THAT(rig.Run(kStartOfGame, 100'000).progress.new_nodes,
              testing::AllOf(testing::Gt(200), testing::Lt(50'000)));
}

}  // namespace
}  // namespace salvo
