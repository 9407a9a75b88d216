#include <set>

#include "chess/fen.h"
#include "chess/movegen.h"
#include "lczero/network_writer.h"
#include "neural/encoding/policy_index.h"
#include "neural/encoding/record_planes.h"
#include "neural/evaluator.h"
#include "selfplay/game_recorder.h"
#include "support/games.h"
#include "support/scratch_folder.h"
#include "support/shared_data.h"
#include "support/status_matchers.h"
#include "support/training_rig.h"
#include "training/batch_source.h"
#include "training/checkpoint.h"
#include "training/data_summary.h"
#include "training/trainer.h"

namespace salvo {
namespace {

using lczero::TrainingRecord;

Example ExampleOf(const chess::Game& game) {
  const chess::Move move = chess::LegalMoves(game.position())[0];
  GameRecorder recorder({}, HistoryFill::kNo);
  recorder.Add(game, {{{move, 1}}, move, {}}, move);
  Example example{};
  EXPECT_TRUE(ToExample(recorder.Finish(1, nullptr)[0], {}, 0, example).ok());
  return example;
}

std::set<int> MovesOf(const Example& example) {
  return {example.policy_indices, example.policy_indices + example.move_count};
}

// Each game has 10 records, whose plies left tell the game and the record.
class TrainingInput : public testing::Test {
 protected:
  TrainingInput() {
    for (int number = 0; number < 20; ++number) {
      std::vector<TrainingRecord> records(10);
      for (int i = 0; i < 10; ++i) {
        DescribePosition(RandomGame(number, 6), {}, HistoryFill::kNo, records[i]);
        std::ranges::replace(records[i].probabilities, 0.0f, 0.1f);
        records[i].plies_left = static_cast<float>(100 * number + i);
      }
      chunks.push_back({folder.Write(std::to_string(number) + ".gz", lczero::ToChunk(records))});
    }
  }

  BatchSource Source(int rank = 0, int ranks = 1, int readers = 1) {
    return {chunks, {.shuffle_size = 60, .validation_share = 0.25f, .readers = readers},
            {},     *BatchShape::Of(12, 4, rank, ranks),
            5,      [this](const std::string& text) { notices.push_back(text); }};
  }

  static std::vector<int> Tags(const std::vector<Example>& examples) {
    std::vector<int> tags(examples.size());
    std::ranges::transform(examples, tags.begin(), &Example::plies_left);
    return tags;
  }

  ScratchFolder folder;
  std::vector<lczero::Chunk> chunks;
  std::vector<std::string> notices;
};

TEST_F(TrainingInput, GivesTheSameBatchesWhateverTheRanksAndReaders) {
  BatchSource whole = Source(0, 1, 3), first = Source(0, 2), second = Source(1, 2);
  for (int step = 0; step < 30; ++step) {
    std::vector<int> parts = Tags(first.Next().value());
    std::ranges::copy(Tags(second.Next().value()), std::back_inserter(parts));
    ASSERT_EQ(Tags(whole.Next().value()), parts);
  }
}

TEST_F(TrainingInput, DrawsEvenlyOnAllGamesButThoseHeldOut) {
  BatchSource source = Source();
  const std::vector<int> held_out = Tags(source.ValidationSet(1000));
  EXPECT_THAT(held_out.size(), testing::AnyOf(20, 30, 40, 50, 60, 70, 80, 90));
  std::map<int, int> draws;
  for (int step = 0; step < 300; ++step) {
    for (const int tag : Tags(source.Next().value())) ++draws[tag];
  }
  EXPECT_EQ(draws.size() + held_out.size(), 200U);
  for (const int tag : held_out) EXPECT_FALSE(draws.contains(tag));
  for (const auto& [tag, count] : draws) EXPECT_NEAR(count, 3600.0 / draws.size(), 8) << tag;
}

TEST_F(TrainingInput, NamesAndCountsDamagedFilesOnce) {
  std::filesystem::resize_file(chunks[3].path, std::filesystem::file_size(chunks[3].path) - 5);
  folder.Write("4.gz", "1. e4 e5");
  folder.Write("5.gz", "");
  BatchSource source = Source();
  for (int step = 0; step < 60; ++step) {
    for (const int tag : Tags(source.Next().value())) ASSERT_TRUE(tag < 300 || tag >= 600);
  }
  EXPECT_EQ(source.skipped(), 3);
  EXPECT_THAT(notices,
              testing::UnorderedElementsAre(testing::EndsWith("3.gz: the file is truncated"),
                                            testing::HasSubstr("4.gz: record 1 is not"),
                                            testing::EndsWith("5.gz: it is empty")));
  chunks = {chunks[3], chunks[4]};
  EXPECT_FAILS(Source().Next(), "no usable game");
}

TEST(TrainingRecords, HoldTheEnginesPlanesInEveryFormat) {
  for (const int number : {1, 2, 3, 4, 5, 132, 133}) {
    for (int seed = 0; seed < 20; ++seed) {
      const InputFormat format = *InputFormat::FromNumber(number);
      const chess::Game game = RandomGame(seed, 9 * seed);
      Planes expected;
      EncodePlanes(game, format, HistoryFill::kFenOnly, expected);
      TrainingRecord record;
      DescribePosition(game, format, HistoryFill::kFenOnly, record);
      ASSERT_EQ(PlanesOf(record, format).masks, expected.masks) << number << " " << seed;
      ASSERT_EQ(PlanesOf(record, format).clock, expected.clock);
    }
  }
}

TEST(TrainingRecords, OfVersion3GetTheirLegalMovesFromTheBoard) {
  const chess::Game game = GameFrom("r3k2r/8/8/8/8/8/1p6/R3K2R w KQkq", "h1g1");
  TrainingRecord record;
  DescribePosition(game, {}, HistoryFill::kNo, record);
  record.probabilities.fill(0);
  record.probabilities[*MovesOf(ExampleOf(game)).begin()] = 1;
  record.version = 3;
  record.old_result = -1;
  std::string bytes(reinterpret_cast<const char*>(&record), 8280);
  const ScratchFolder folder;
  ASSERT_TRUE(
      lczero::RecordReader(folder.Write("v3.gz", lczero::Gzip(bytes.erase(4, 4)))).Next(record));
  Example example;
  ASSERT_OK(ToExample(record, {}, 0.5f, example));
  EXPECT_EQ(MovesOf(example), MovesOf(ExampleOf(game)));
  EXPECT_EQ(example.q, -1);
  EXPECT_LT(example.plies_left, 0);
  record.version = 4;
  ASSERT_OK(ToExample(record, {}, 0.5f, example));
  EXPECT_FLOAT_EQ(example.q, -0.5f);
  EXPECT_FLOAT_EQ(example.d, 0.37f / 2);
}

TEST(TrainingRecords, MirrorLikeTheBoard) {
  Example example = ExampleOf(GameFrom("1n2k3/P7/8/8/8/8/6N1/K7 w"));
  Mirror(example);
  const Example mirrored = ExampleOf(GameFrom("3k2n1/7P/8/8/8/8/1N6/7K w"));
  EXPECT_EQ(example.planes.masks, mirrored.planes.masks);
  EXPECT_EQ(MovesOf(example), MovesOf(mirrored));
  const Example start = example = ExampleOf(chess::Game(chess::StartPosition()));
  Mirror(example);
  EXPECT_EQ(example.planes.masks, start.planes.masks);
}

TEST(TrainingRecords, ThatLc0AndItsToolsWroteAreAllRead) {
  SKIP_WITHOUT_SHARED_DATA();
  using Counts = std::map<int, int64_t>;
  const std::pair<const char*, Counts> published[] = {{"v4", {{4, 2943 + 38}}},
                                                      {"v6", {{6, 324}}},
                                                      {"lc0-data-sample.tar", {{6, 324}}},
                                                      {"v7", {{7, 13'976}}}};
  for (const auto& [name, records] : published) {
    const DataSummary summary =
        SummariseData(
            {(SharedData("training") / name).string()},
            [](const auto& fault) { ADD_FAILURE() << fault; }, [](double) {})
            .value();
    EXPECT_EQ(summary.versions, records);
    EXPECT_TRUE(records.contains(4) || summary.games == summary.files) << name;
  }
}

TEST(Training, AdaptsOnlyTheClocksWeights) {
  for (const NetworkShape& shape : {kTower, kTransformer}) {
    const lczero::NetworkFile file = GenerateNetworkFile(shape);
    lczero::NetworkFile adapted = file;
    ASSERT_OK(AdaptToTraining(adapted));
    const auto loss = [](const lczero::NetworkFile& network, float clock) {
      const TrainingDevices devices = DevicesFor("cpu");
      Cluster alone;
      std::vector<Example> examples = SampleExamples(1);
      examples[0].planes.clock = clock;
      return Learner::Create(network, {}, *BatchShape::Of(1, 1), devices, alone)
          .value()
          ->Evaluate(examples)
          .value()[0];
    };
    EXPECT_NEAR(loss(adapted, 0.4f), loss(file, 40), 1e-4);
    EXPECT_GT(std::abs(loss(file, 0.4f) - loss(file, 40)), 1e-3);
  }
}

TEST(Training, WarmsUpAndCoolsDown) {
  TrainingOptions options;
  options.steps = 110;
  options.warmup_steps = 10;
  options.learning_rate = 2;
  EXPECT_FLOAT_EQ(LearningRate(options, 5), 1);
  EXPECT_FLOAT_EQ(LearningRate(options, 11), 2);
  EXPECT_FLOAT_EQ(LearningRate(options, 61), 1);
  EXPECT_NEAR(LearningRate(options, 110), 0, 0.001);
  options.schedule = Schedule::kLinear;
  EXPECT_FLOAT_EQ(LearningRate(options, 86), 0.5f);
}

TEST(Checkpoint, IsRefusedIfDamagedOrNewer) {
  const ScratchFolder folder;
  Checkpoint checkpoint;
  checkpoint.network = GenerateNetworkFile();
  checkpoint.first_moment = checkpoint.network.tensors;
  ASSERT_OK(WriteCheckpoint(folder.path("good"), checkpoint));
  EXPECT_EQ(ReadCheckpoint(folder.path("good")).value().first_moment, checkpoint.first_moment);
  std::string text = lczero::ReadInflated(folder.path("good"), 1 << 30).value();
  std::string flipped = lczero::Gzip(text, 0);
  flipped[flipped.size() / 2] ^= 1;
  EXPECT_FAILS(ReadCheckpoint(folder.Write("flipped", flipped)), "corrupt");
  EXPECT_FAILS(ReadCheckpoint(folder.Write("half", flipped.substr(0, 5000))), "truncated");
  EXPECT_FAILS(ReadCheckpoint(folder.Write(
                   "new", text.replace(text.find("\"version\":1"), 11, "\"version\":2"))),
               "newer Salvo");
}

}  // namespace
}  // namespace salvo
