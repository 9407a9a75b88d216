#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "backends/registry.h"
#include "chess/notation.h"
#include "search/pool/shared_batch.h"
#include "selfplay/openings.h"
#include "selfplay/tournament.h"
#include "support/games.h"
#include "support/search_rig.h"
#include "support/shared_data.h"
#include "support/status_matchers.h"

namespace salvo {
namespace {

using lczero::TrainingRecord;

TEST(GameRecorder, WritesWhatLc0DidWhereTheSearchDoesNotEnter) {
  SKIP_WITHOUT_SHARED_DATA();
  for (const std::string name : {"input1-standard", "input2-chess960", "input5-canonical"}) {
    const auto facts =
        nlohmann::json::parse(std::ifstream(SharedData("training/recorded") / (name + ".json")));
    chess::Game game = GameFrom(facts["fen"], "", facts["chess960"]);
    GameRecorder recorder(*InputFormat::FromNumber(facts["input_format"]), HistoryFill::kNo);
    for (const std::string text : facts["moves"]) {
      const chess::Move move = chess::ParseUci(game.position(), text).value();
      recorder.Add(game, {{{move, 1}}, move, {}}, move);
      game.Play(move);
    }
    const bool resigned = game.ending() == chess::Ending::kNone;
    lczero::RecordReader reader(SharedData("training/recorded/" + name + ".gz").string());
    TrainingRecord theirs;
    std::set<int> offsets;
    for (const TrainingRecord& ours : recorder.Finish(
             OutcomeOf(facts["result"]), nullptr, resigned ? TrainingRecord::kAdjudicated : 0)) {
      ASSERT_TRUE(reader.Next(theirs));
      const auto fields = [](const TrainingRecord& record) {
        std::vector<bool> legal;
        for (const float share : record.probabilities) legal.push_back(share >= 0);
        return std::tuple(record.version, record.input_format, legal, record.planes,
                          record.castling, record.side_or_en_passant, record.clock,
                          record.flags & ~TrainingRecord::kProven, record.old_result,
                          record.result_q, record.result_d, record.played_index, record.reserved);
      };
      ASSERT_TRUE(fields(ours) == fields(theirs))
          << name << " with " << ours.plies_left << " plies left";
      offsets.insert(static_cast<int>(std::lround(100 * (theirs.plies_left - ours.plies_left))));
    }
    EXPECT_FALSE(reader.Next(theirs));
    EXPECT_LE(*offsets.rbegin() - *offsets.begin(), 1);
  }
}

TEST(Label, FollowsTheVisitsOrAProof) {
  SearchRig rig;
  const Report report = rig.Run(chess::Game(chess::StartPosition()), 200);
  const Label label = LabelOf(report, report.moves[1].edge.move, 1);
  double divergence = 0;
  for (size_t i = 0; i < report.moves.size(); ++i) {
    const double share = report.moves[i].edge.visits / 199.0;
    EXPECT_EQ(label.weights[i].second, report.moves[i].edge.visits);
    if (share > 0) divergence += share * std::log(share / report.moves[i].prior);
  }
  EXPECT_NEAR(label.policy_divergence, divergence, 1e-4);
  EXPECT_EQ(label.played.value().q, report.moves[1].edge.value.q());
  const Label mate = LabelOf(rig.Run(GameFrom("6rk/6pp/8/6N1/8/8/8/K7 w"), 50), {}, 1);
  EXPECT_TRUE(mate.proven);
  for (const auto& [move, weight] : mate.weights)
    EXPECT_EQ(weight > 0, chess::ToUci(move, false) == "g5f7");
}

TEST(Openings, HaveAllOfChess960) {
  std::set<uint64_t> keys;
  for (int number = 0; number < 960; ++number) {
    const chess::Position start = Chess960Start(number);
    ASSERT_EQ(chess::Count(start.castling_rooks()), 4);
    ASSERT_EQ(chess::Count(start.pieces(chess::kWhite, chess::kBishop) & chess::kDarkSquares), 1);
    keys.insert(start.key());
  }
  EXPECT_EQ(keys.size(), 960U);
  EXPECT_EQ(Chess960Start(518).key(), chess::StartPosition().key());
  EXPECT_THAT(chess::ToFen(Chess960Start(0)), testing::StartsWith("bbqnnrkr"));
}

TEST(Standings, GiveEloWithItsError) {
  const Standings standings{.results = {{{30, 10, 10}, {30, 20, 0}}}};
  EXPECT_NEAR(standings.Elo().elo, 190.8, 0.1);
  EXPECT_NEAR(standings.Elo().error, 60.9, 0.1);
  EXPECT_GT((Standings{.results = {{{5, 0, 0}}}}.Elo().error), 100);
}

// Notes the size of each batch.
class CountingBackend : public Backend {
 public:
  explicit CountingBackend(std::vector<int>& sizes) : sizes_(sizes) {}

  const BackendTraits& traits() const override { return inner_->traits(); }
  absl::StatusOr<std::unique_ptr<Batch>> NewBatch(int capacity) override {
    return std::make_unique<Counted>(inner_->NewBatch(capacity).value(), sizes_);
  }

 private:
  struct Counted : Batch {
    Counted(std::unique_ptr<Batch> batch, std::vector<int>& sizes)
        : batch(std::move(batch)), sizes(sizes) {}
    std::span<Query> queries() override { return batch->queries(); }
    std::span<const Answer> answers() const override { return batch->answers(); }
    void Submit(int size, std::stop_token stop) override {
      batch->Submit(sizes.emplace_back(size), stop);
    }
    absl::Status Await() override { return batch->Await(); }

    std::unique_ptr<Batch> batch;
    std::vector<int>& sizes;
  };

  std::vector<int>& sizes_;
  std::unique_ptr<Backend> inner_ = LoadBackend({"", "trivial", ""}, [](const auto&) {}).value();
};

std::map<int64_t, std::string> PlayGames(int parallelism, int threads,
                                         const BackendLoader& loader) {
  SideOptions side;
  side.visits = 10;
  side.engine.cache_entries = 0;
  side.engine.search.minibatch_size = 1;
  side.engine.backend = {"", "trivial", "", threads};
  SelfPlayOptions options;
  options.sides = {{{side, side}, {side, side}}};
  options.games = 8;
  options.max_plies = 30;
  options.parallelism = parallelism;
  std::map<int64_t, std::string> games;
  const auto on_game = [&](const FinishedGame& game, const Standings& /*standings*/) {
    games[game.number] = chess::ToPgn(game.pgn);
  };
  Cluster alone;
  Standings standings;
  EXPECT_TRUE(
      PlayTournament(options, loader, alone, {[](const auto&) {}, on_game}, standings).ok());
  EXPECT_EQ(standings.games(), 8);
  return games;
}

TEST(Tournament, SharesBatchesWithoutChangingAGame) {
  std::vector<int> sizes;
  const auto together = PlayGames(
      8, 1, [&](const auto&, const auto&) { return std::make_unique<CountingBackend>(sizes); });
  EXPECT_GT(std::ranges::count(sizes, 8), std::ssize(sizes) * 3 / 4);
  EXPECT_EQ(PlayGames(1, 1, LoadBackend), together);
  EXPECT_EQ(PlayGames(5, 3, LoadBackend), together);
}

}  // namespace
}  // namespace salvo
