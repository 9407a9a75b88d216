#include "search/engine.h"

#include <gmock/gmock.h>

#include <latch>

#include "backends/host/serial_backend.h"
#include "backends/registry.h"
#include "chess/fen.h"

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
  Engine engine{LoadBackend, [](const std::string&) {}};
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
  std::vector<std::string> notices;
  Engine small(LoadBackend, [&](const std::string& text) { notices.push_back(text); });
  options.ram_limit_mb = 16;
  options.backend.threads = 128;
  options.search.minibatch_size = 1024;
  ASSERT_EQ(small.Configure(options), absl::OkStatus());
  ASSERT_EQ(small.Configure(options), absl::OkStatus());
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

}  // namespace
}  // namespace salvo
