#include "search/search.h"

#include <cmath>
#include <map>

#include "chess/fen.h"
#include "chess/notation.h"
#include "support/games.h"
#include "support/search_rig.h"

namespace salvo {
namespace {

constexpr const char* kMiddlegame =
    "r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq";

std::string BestMove(const Report& report) {
  return chess::ToUci(report.moves[0].edge.move, false);
}

std::map<std::string, uint32_t> VisitsByMove(const Report& report) {
  std::map<std::string, uint32_t> visits;
  for (const MoveReport& move : report.moves)
    visits[chess::ToUci(move.edge.move, false)] = move.edge.visits;
  return visits;
}

void ExpectAtRestWithLegalLines(const Report& report, const chess::Game& game) {
  EXPECT_EQ(static_cast<int64_t>(report.root.visits), report.progress.nodes);
  for (const MoveReport& move : report.moves) {
    EXPECT_EQ(move.edge.in_flight, 0);
    chess::Game line = game;
    for (const chess::Move step : move.line) {
      const chess::LegalMoves legal(line.position());
      ASSERT_EQ(std::ranges::count(legal, step), 1);
      line.Play(step);
    }
  }
}

// The textbook algorithm on a tree, one visit at a time, in double precision.
class PlainPuct {
 public:
  PlainPuct(Evaluator& evaluator, chess::Game game)
      : request_(evaluator.Requests(1, 1).value()[0]), game_(std::move(game)) {}

  std::map<std::string, uint32_t> Search(int visits) {
    TreeNode root;
    for (int i = 0; i < visits; ++i) Visit(root);
    std::map<std::string, uint32_t> counts;
    for (const TreeNode& child : root.children)
      counts[chess::ToUci(child.move, false)] = child.visits;
    return counts;
  }

 private:
  struct TreeNode {
    chess::Move move{};
    double prior = 0;
    int visits = 0;
    double network_value = 0;  // For the side to move, as is `value`.
    double value = 0;
    std::vector<TreeNode> children = {};
  };

  void Visit(TreeNode& node) {
    if (node.children.empty()) {
      node.value = node.network_value = Expand(node);
      node.visits = 1;
      return;
    }
    TreeNode& chosen = Choose(node);
    game_.Play(chosen.move);
    Visit(chosen);
    game_.Undo();
    ++node.visits;

    double sum = 0;
    for (const TreeNode& child : node.children) sum -= child.visits * child.value;
    const TreeNode& leader = *std::ranges::max_element(
        node.children, {},
        [](const TreeNode& child) { return -child.value - 1 / std::sqrt(child.visits); });
    node.value =
        (node.network_value + 0.7 * sum - 0.3 * (node.visits - 1) * leader.value) / node.visits;
  }

  double Expand(TreeNode& node) {
    const chess::LegalMoves moves(game_.position());
    if (moves.empty()) return game_.position().InCheck() ? -1 : 0;
    for (const chess::Move move : moves) {
      const chess::Position next = game_.position().After(move);
      if (next.InCheck() && chess::CountLegalMoves(next) == 0) return 1;
    }
    request_.Clear();
    request_.Add(game_, moves);
    request_.Submit({});
    EXPECT_TRUE(request_.Await().ok());
    const std::vector<float> exact = request_.ExactPriors(0);
    for (int i = 0; i < moves.size(); ++i) {
      node.children.push_back(
          {moves[i], game_.length() == 0 ? exact[i] : Probability(request_.result(0).priors[i])});
    }
    return request_.result(0).value.q();
  }

  static TreeNode& Choose(TreeNode& node) {
    double visited = 0;
    for (const TreeNode& child : node.children) visited += child.visits > 0 ? child.prior : 0;
    const double first_play = node.value - 0.33 * std::sqrt(visited);
    const double c = 1.745 + 3.894 * std::log((node.visits + 38739.0) / 38739);
    return *std::ranges::max_element(node.children, {}, [&](const TreeNode& child) {
      return (child.visits > 0 ? -child.value : first_play) +
             c * child.prior * std::sqrt(std::max(node.visits - 1, 1)) / (1 + child.visits);
    });
  }

  Evaluator::Request& request_;
  chess::Game game_;
};

TEST(Search, WithBatchesOfOneIsPlainPuct) {
  const chess::Game game = GameFrom(kMiddlegame);
  for (const char* seed : {"seed=1", "seed=2", "seed=3", "seed=4"}) {
    SearchRig rig("random", seed, 64 << 20, /*cache_slots=*/0);
    rig.options.minibatch_size = 1;
    const auto wanted = PlainPuct(rig.evaluator, game).Search(200);
    EXPECT_EQ(VisitsByMove(rig.Run(game, 200)), wanted) << seed;
  }
}

TEST(Search, PlaysAMoveWithFewerVisitsOnlyIfItIsClearlyBetter) {
  int upsets = 0;
  for (int seed = 0; seed < 60; ++seed) {
    SearchRig rig("random", ("seed=" + std::to_string(seed)).c_str());
    const std::vector<MoveReport> moves = rig.Run(GameFrom(kMiddlegame), 150).moves;
    const Edge& played = moves[0].edge;
    const Edge& second = moves[1].edge;
    if (played.visits >= second.visits) continue;
    ++upsets;
    EXPECT_GT(10 * played.visits, second.visits);
    EXPECT_GT(played.value.q() - second.value.q(),
              0.7 / std::sqrt(played.visits) - 0.7 / std::sqrt(second.visits));
  }
  EXPECT_GT(upsets, 0);
  EXPECT_LT(upsets, 40);  // Random values make many, as a move's first visits say little of it.
}

TEST(Search, HasNoMovesLeftBonusWithoutThatHead) {
  SearchRig eager;
  eager.options.moves_left = {.threshold = 0, .slope = 1, .max_effect = 1, .constant_factor = 1};
  const chess::Game game = GameFrom(kMiddlegame);
  EXPECT_EQ(VisitsByMove(eager.Run(game, 2000)), VisitsByMove(SearchRig().Run(game, 2000)));
}

// Searches one batch at a time to that many nodes, checking each while it is in flight.
void GrowBatches(SearchRig& rig, int64_t nodes, int& largest) {
  Search search(GameFrom(kMiddlegame), {}, rig.options, {*rig.store, rig.evaluator, rig.random});
  ASSERT_EQ(search.Start(1), absl::OkStatus());
  Minibatch& minibatch = search.minibatch(0);
  while (search.progress().nodes < nodes) {
    ASSERT_TRUE(search.Gather(minibatch));
    ASSERT_LE(minibatch.request().size(), 1 + search.progress().nodes / 10);
    for (const MoveReport& move : MakeReport(search, 0).moves) {
      ASSERT_LE(move.edge.in_flight, move.edge.visits + 1);
    }
    largest = std::max(largest, minibatch.request().size());
    minibatch.request().Submit({});
    ASSERT_EQ(minibatch.request().Await(), absl::OkStatus());
    search.Finish(minibatch, /*evaluated=*/true);
  }
}

TEST(Search, ABatchAtMostDoublesTheVisitsOfAMove) {
  SearchRig rig("trivial", "", 64 << 20, /*cache_slots=*/0);
  rig.options.minibatch_size = 256;
  int largest = 0;
  GrowBatches(rig, 5000, largest);
  EXPECT_GT(largest, 64);
}

// Equal values spread the visits, so that collisions do not cut the batches short.
int LargestBatch(const std::string& delays, int minibatch_size, int64_t nodes) {
  SearchRig rig("random", ("uniform=true" + delays).c_str());
  rig.options.minibatch_size = minibatch_size;
  rig.options.max_prefetch = 0;
  int largest = 0;
  GrowBatches(rig, nodes, largest);
  return largest;
}

TEST(Search, ReachesANamedBatchSizeOnlyAsItGrows) { EXPECT_EQ(LargestBatch("", 256, 30'000), 256); }

TEST(Search, GrowsItsBatchesByTheirFixedCost) {
  EXPECT_EQ(LargestBatch("", 0, 800), 3);
  // A batch costs as much as 21 positions, and 5 take nearly the time of one.
  const std::string card = ",delay=0.021,position_delay=0.001";
  EXPECT_EQ(LargestBatch(card, 0, 800), 17);
  EXPECT_EQ(LargestBatch(card, 0, 10'000), 62);
}

TEST(Search, LeavesNothingWaitingAfterABatchThatOverflowed) {
  // Equal priors spend the windows soonest, and without a cache each refill needs room.
  SearchRig rig("random", "uniform=true", 64 << 20, /*cache_slots=*/0);
  rig.options.minibatch_size = 32;
  const chess::Game game = GameFrom(kMiddlegame);
  const Report report = rig.Run(game, 30'000);
  EXPECT_EQ(report.progress.nodes, 30'000);
  for (NodeId id = 1; id < rig.store->end_id(); ++id) {
    const LockedNode node = rig.store->Lock(id);
    ASSERT_NE(node->state, Node::State::kRefilling);
    ASSERT_NE(node->state, Node::State::kEvaluating);
    for (const Edge& edge : rig.store->EdgesOf(*node)) ASSERT_EQ(edge.in_flight, 0);
  }
}

TEST(Search, IsRepeatableOnOneThread) {
  const chess::Game game = GameFrom(kMiddlegame);
  EXPECT_EQ(VisitsByMove(SearchRig().Run(game, 5000)), VisitsByMove(SearchRig().Run(game, 5000)));
}

TEST(Search, MeetsANodeLimitExactlyOnAnyNumberOfThreads) {
  for (const int threads : {1, 4}) {
    for (const int minibatch : {0, 1, 512}) {
      SearchRig rig("random", minibatch == 0 ? "delay=0.05" : "");
      rig.options.minibatch_size = minibatch;
      const chess::Game game = RandomGame(minibatch + threads, 30);
      const Report report = rig.Run(game, 3001, threads);
      EXPECT_EQ(report.progress.nodes, 3001);
      ExpectAtRestWithLegalLines(report, game);
    }
  }
}

TEST(Search, GoesOnWhenTheGraphIsFull) {
  SearchRig rig("trivial", "", /*graph_bytes=*/400'000, /*cache_slots=*/1000);
  const chess::Game game = GameFrom(kMiddlegame);
  const Report report = rig.Run(game, 40'000, /*threads=*/3);
  EXPECT_EQ(report.progress.nodes, 40'000);
  // All the nodes would take seven times the limit. Each thread may pass it by one chunk.
  EXPECT_LT(rig.store->bytes_used(), 470'000U);
  ExpectAtRestWithLegalLines(report, game);
}

TEST(Search, KeepsWhatItFoundForTheNextMove) {
  SearchRig rig;
  chess::Game game(chess::StartPosition());
  const Edge best = rig.Run(game, 4000).moves[0].edge;
  game.Play(best.move);
  const Search::Progress progress = rig.Run(game, 4000).progress;
  EXPECT_EQ(progress.nodes, 4000);
  EXPECT_EQ(progress.new_nodes, 4000 - best.visits);
}

TEST(Search, SharesTranspositions) {
  SearchRig rig("random", "uniform=true", 64 << 20, /*cache_slots=*/0);
  rig.Run(GameFrom("8/8/4k3/7p/7P/3K4/8/8 w"), 20'000);
  EXPECT_LT(rig.store->bytes_used(), 20'000 * sizeof(Node));
}

TEST(Search, FindsTheCacheWarmAfterForgettingTheGraph) {
  SearchRig rig;
  rig.options.minibatch_size = 1;
  const chess::Game game = GameFrom(kMiddlegame);
  const int64_t cold = rig.Run(game, 2000).progress.evaluations;
  rig.store = NodeStore::Create(64 << 20).value();
  EXPECT_LT(rig.Run(game, 2000).progress.evaluations, cold / 10);
}

TEST(Search, PrefetchFillsSmallBatchesWhereThatIsCheap) {
  const auto evaluations = [](int max_prefetch) {
    SearchRig rig("random", "delay=0.01");
    rig.options.max_prefetch = max_prefetch;
    return rig.Run(GameFrom(kMiddlegame), 100).progress.evaluations;
  };
  EXPECT_LE(evaluations(0), 100);
  EXPECT_GT(evaluations(32), 100);
}

TEST(Search, ProvesMates) {
  const Report in_one = SearchRig().Run(GameFrom("6rk/6pp/8/6N1/8/8/8/K7 w"), 2);
  EXPECT_EQ(BestMove(in_one), "g5f7");
  const Report in_two = SearchRig().Run(GameFrom("kbK5/pp6/1P6/8/8/8/8/R7 w"), 100'000);
  EXPECT_EQ(BestMove(in_two), "a1a6");
  EXPECT_EQ(in_two.moves[0].edge.proof.plies(), 3);
  EXPECT_EQ(in_two.moves[0].line.size(), 3U);
  const Report lost = SearchRig().Run(GameFrom("7k/R7/1R6/8/8/8/8/K7 b"), 100'000);
  EXPECT_TRUE(lost.root.proof.loses());
}

TEST(Search, TellsAThreefoldFromASecondOccurrence) {
  const std::string fen = "6k1/8/8/8/8/q7/8/6NK b";
  const Report third =
      SearchRig("trivial").Run(GameFrom(fen, "a3a2 g1f3 a2a3 f3g1 a3a2 g1f3 a2a3"), 400);
  EXPECT_EQ(BestMove(third), "f3g1");
  EXPECT_EQ(third.moves[0].edge.value.q(), 0);
  const Report second = SearchRig("trivial").Run(GameFrom(fen, "a3a2 g1f3 a2a3"), 400);
  EXPECT_LT(second.moves[0].edge.value.q(), -0.5);
}

TEST(Search, AvoidsTheFiftyMoveRuleWhenAhead) {
  const Report report = SearchRig("trivial").Run(GameFrom("7k/8/8/8/8/8/P7/K2R4 w - - 99 90"), 500);
  EXPECT_TRUE(BestMove(report).starts_with("a2"));
}

TEST(Search, VisitsOnlyTheMovesAskedFor) {
  const chess::Game game(chess::StartPosition());
  Limits limits;
  limits.nodes = 500;
  limits.search_moves = {chess::ParseUci(game.position(), "h2h3").value()};
  EXPECT_EQ(VisitsByMove(SearchRig().Run(game, limits))["h2h3"], 499U);
}

TEST(Search, CopesWithTheMostMovesThatAPositionCanHave) {
  const chess::Game game = GameFrom("R6R/3Q4/1Q4Q1/4Q3/2Q4Q/Q4Q2/pp1Q4/kBNN1KB1 w");
  const Report report = SearchRig().Run(game, 1000);
  EXPECT_EQ(report.moves.size(), 218U);
  ExpectAtRestWithLegalLines(report, game);
}

}  // namespace
}  // namespace salvo
