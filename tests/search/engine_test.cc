#include "search/engine.h"

#include <gmock/gmock.h>
#include <zlib.h>

#include <latch>

#include "backends/host/serial_backend.h"
#include "backends/registry.h"
#include "chess/fen.h"
#include "support/scratch_folder.h"
#include "support/status_matchers.h"

namespace salvo {
namespace {

// After the root's, holds every batch until it is released, as a device would.
class StuckBackend : public SerialBackend {
 public:
  StuckBackend() : SerialBackend({.description = "stuck", .network = {}}) {}

  void Evaluate(const Query& /*query*/, Answer& answer) const override {
    answer = {};
    if (calls_++ != 1) return;
    stuck.count_down();
    released.wait();
  }

  mutable std::latch stuck{1};
  std::latch released{1};

 private:
  mutable std::atomic<int> calls_ = 0;
};

struct Listener : SearchListener {
  void OnReport(const Report& report) override { last = report; }
  void OnGameOver(bool /*checkmate*/) override {}
  void OnMemoryFull() override { ++times_full; }
  void OnError(const absl::Status& error) override { ADD_FAILURE() << error; }
  void OnBestMove(chess::Move move, chess::Move /*ponder*/) override { best = move; }

  Report last;
  chess::Move best{};
  int times_full = 0;
};

class EngineTest : public testing::Test {
 protected:
  Search::Progress Run(const chess::Game& game, int64_t nodes) {
    EXPECT_EQ(engine.Configure(options), absl::OkStatus());
    Limits limits;
    limits.nodes = nodes;
    engine.Go(game, limits, listener);
    engine.search()->Wait();
    return listener.last.progress;
  }

  EngineOptions options = [] {
    EngineOptions made;
    made.backend = {"", "random", "", 8};
    made.ram_limit_mb = 64;
    return made;
  }();
  chess::Game start{chess::StartPosition()};
  Listener listener;
  std::vector<std::string> notices;
  Engine engine{LoadBackend, [this](const std::string& text) { notices.push_back(text); }};
};

TEST_F(EngineTest, StopsAndGetsReadyWithoutWaitingForABatch) {
  auto owned = std::make_unique<StuckBackend>();
  StuckBackend& backend = *owned;
  Engine stuck(
      [&](const auto&...) -> absl::StatusOr<std::unique_ptr<Backend>> { return std::move(owned); },
      [](const std::string&) {});
  options.backend.threads = 1;
  ASSERT_EQ(stuck.Configure(options), absl::OkStatus());
  Limits limits;
  limits.infinite = true;
  stuck.Go(start, limits, listener);
  backend.stuck.wait();
  stuck.StopSearch();
  EXPECT_FALSE(listener.best.is_null());
  EXPECT_EQ(stuck.Configure(options), absl::OkStatus());
  backend.released.count_down();
}

TEST_F(EngineTest, KeepsWhatItFoundWhenSteppingBackAndForth) {
  // With random values, the second search may refute the move, which then loses its visits.
  options.backend = {"", "random", "uniform=true", 8};
  Run(start, 5000);
  chess::Game later = start;
  later.Play(listener.best);
  Run(later, 9000);
  EXPECT_EQ(Run(start, 5000).new_nodes, 0);
  EXPECT_EQ(Run(later, 9000).new_nodes, 0);
  engine.NewGame();
  EXPECT_EQ(Run(later, 100).new_nodes, 100);
}

TEST_F(EngineTest, KeepsItsNetworkAndGraphThroughOptionsThatTheyDoNotDependOn) {
  Run(start, 2000);
  const Backend* const backend = engine.backend();
  options.backend.threads = 2;
  options.cache_entries = 1000;
  options.ram_limit_mb = 48;
  options.evaluator.cache_history_length = 1;
  options.search.multi_pv = 3;
  EXPECT_LT(Run(start, 2000).new_nodes, 200);
  EXPECT_EQ(engine.backend(), backend);
  options.evaluator.policy_temperature = 2;
  EXPECT_EQ(Run(start, 2000).new_nodes, 2000);
  options.search.draw_score = 0.5f;
  EXPECT_EQ(Run(start, 2000).new_nodes, 2000);
}

TEST_F(EngineTest, FitsItsBatchesIntoTheMemoryLimitAndSaysSo) {
  options.ram_limit_mb = 16;
  options.backend.threads = 128;
  options.search.minibatch_size = 1024;
  ASSERT_EQ(engine.Configure(options), absl::OkStatus());
  ASSERT_EQ(engine.Configure(options), absl::OkStatus());
  EXPECT_THAT(notices, testing::Contains(testing::HasSubstr("batches of only")).Times(1));
}

TEST_F(EngineTest, SaysOnceThatItsMemoryIsFullAndGoesOn) {
  options.ram_limit_mb = 16;
  EXPECT_EQ(Run(start, 130'000).nodes, 130'000);
  EXPECT_EQ(listener.times_full, 1);
}

TEST_F(EngineTest, KeepsToItsSpeedLimit) {
  options.search.nodes_per_second_limit = 1000;
  Run(start, 201);
  EXPECT_GE(listener.last.elapsed, Milliseconds(100));
}

class EngineGraphFileTest : public EngineTest {
 protected:
  EngineGraphFileTest() { options.backend.threads = 1; }

  std::string SavedBytes() {
    EXPECT_EQ(engine.SaveGraph(path), absl::OkStatus());
    std::ifstream file(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  // Each move's visits, value and line.
  auto Findings() const {
    std::vector<std::tuple<chess::Move, uint32_t, Value, std::vector<chess::Move>>> moves;
    for (const MoveReport& move : listener.last.moves)
      moves.emplace_back(move.edge.move, move.edge.visits, move.edge.value, move.line);
    return moves;
  }

  ScratchFolder folder;
  std::string path = folder.path("graph");
};

TEST_F(EngineGraphFileTest, GoesOnAsIfItHadNotStopped) {
  Run(start, 40'000);  // Its file is read in more than one piece.
  const auto at_saving = Findings();
  const std::string bytes = SavedBytes();
  Run(start, 50'000);
  const auto later = Findings();
  engine.NewGame();
  ASSERT_EQ(engine.Configure(options), absl::OkStatus());
  ASSERT_OK(engine.LoadGraph(path));
  EXPECT_TRUE(SavedBytes() == bytes);
  EXPECT_EQ(Run(start, 40'000).new_nodes, 0);
  EXPECT_EQ(Findings(), at_saving);
  Run(start, 50'000);
  EXPECT_EQ(Findings(), later);
}

TEST_F(EngineGraphFileTest, LoadsTheMostVisitedPartThatFits) {
  Run(start, 130'000);
  const std::vector<chess::Move> line = listener.last.moves[0].line;
  SavedBytes();
  options.ram_limit_mb = 16;
  ASSERT_EQ(engine.Configure(options), absl::OkStatus());
  ASSERT_OK(engine.LoadGraph(path));
  EXPECT_THAT(notices.back(), testing::HasSubstr("the most visited"));
  EXPECT_EQ(Run(start, 130'000).new_nodes, 0);
  // The main line has lost only its end.
  const std::vector<chess::Move> kept = listener.last.moves[0].line;
  EXPECT_GE(std::ranges::mismatch(kept, line).in1 - kept.begin(), 4);
  EXPECT_EQ(Run(start, 140'000).new_nodes, 10'000);
}

TEST_F(EngineGraphFileTest, SavesWhileItSearches) {
  options.backend.threads = 2;
  Run(start, 2000);
  Limits limits;
  limits.infinite = true;
  engine.Go(start, limits, listener);
  SavedBytes();
  EXPECT_TRUE(engine.searching());
  ASSERT_OK(engine.LoadGraph(path));
  EXPECT_EQ(Run(start, 1900).new_nodes, 0);
}

TEST_F(EngineGraphFileTest, KeepsItsGraphIfAnyByteIsWrongOrMissing) {
  Run(start, 5);
  const std::string bytes = SavedBytes();
  Run(start, 500);
  for (size_t i = 0; i < bytes.size(); ++i) {
    std::string changed = bytes;
    changed[i] ^= 1;
    EXPECT_FALSE(engine.LoadGraph(folder.Write("changed", changed)).ok()) << i;
    EXPECT_FALSE(engine.LoadGraph(folder.Write("cut", bytes.substr(0, i))).ok()) << i;
  }
  EXPECT_EQ(Run(start, 500).new_nodes, 0);
}

TEST_F(EngineGraphFileTest, PlaysLegalMovesWhateverAFileWithARightChecksumHolds) {
  options.search.multi_pv = kMaxMoves;
  Run(start, 100);
  const std::string bytes = SavedBytes();
  const size_t first = bytes.find("\n\n") + 2;
  const size_t end = bytes.size() - sizeof(uint32_t);
  std::mt19937 random(1);
  int loaded = 0;
  for (int trial = 0; trial < 300; ++trial) {
    std::string crafted = bytes;
    for (int i = 0; i < 8; ++i)
      crafted[first + random() % (end - first)] = static_cast<char>(random());
    const uint32_t crc = crc32(0, reinterpret_cast<const Bytef*>(crafted.data()), end);
    std::memcpy(&crafted[end], &crc, sizeof(crc));
    if (!engine.LoadGraph(folder.Write("crafted", crafted)).ok()) continue;
    ++loaded;
    Run(start, Run(start, 2).nodes + 300);
    for (const MoveReport& report : listener.last.moves) {
      chess::Position position = start.position();
      for (const chess::Move move : report.line) {
        ASSERT_EQ(std::ranges::count(chess::LegalMoves(position), move), 1) << trial;
        position.Play(move);
      }
    }
  }
  EXPECT_GT(loaded, 100);
}

}  // namespace
}  // namespace salvo
