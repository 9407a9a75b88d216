#include "search/graph/node.h"

#include <gtest/gtest.h>

#include <array>
#include <vector>

namespace salvo {
namespace {

constexpr float kRounding = 1e-4f;

Edge Visited(uint32_t visits, float q) {
  Edge edge;
  edge.visits = visits;
  edge.value = Value(q, 0, 0);
  return edge;
}

Summary SummaryOf(float network_q, const std::vector<Edge>& edges) {
  Node node{};
  node.state = Node::State::kReady;
  node.move_count = kMaxMoves;
  node.network_value = Value(network_q, 0, 0);
  return Summarize(node, edges);
}

TEST(Node, LeansTowardABetterMoveBeforeItIsTheMostVisited) {
  const Summary summary = SummaryOf(0.2f, {Visited(74, 0), Visited(25, 0.4f)});
  EXPECT_EQ(summary.visits, 100U);
  EXPECT_NEAR(summary.value.q(), (0.2 + 0.7 * 25 * 0.4 + 0.3 * 99 * 0.4) / 100, kRounding);
}

TEST(Node, DoesNotLeanTowardOneLuckyVisit) {
  EXPECT_NEAR(SummaryOf(0, {Visited(98, 0), Visited(1, 0.8f)}).value.q(), 0.7 * 0.8 / 100,
              kRounding);
}

TEST(Node, IsNotSwayedByMovesThatHaveNoVisitsYet) {
  EXPECT_NEAR(SummaryOf(-0.5f, {Visited(0, 0)}).value.q(), -0.5, kRounding);
  EXPECT_NEAR(SummaryOf(-1, {Visited(0, 0), Visited(1, -1), Visited(0, 0)}).value.q(), -1,
              kRounding);
}

TEST(Node, StaysExactWithTheMostMovesAndVisits) {
  std::vector<Edge> edges(kMaxMoves, Visited(INT32_MAX, -1));
  edges.back() = Visited(INT32_MAX, 1);
  EXPECT_NEAR(SummaryOf(0, edges).value.q(), 0.7 * (2 - kMaxMoves) / kMaxMoves + 0.3, kRounding);
}

TEST(Node, CountsAndLearnsPastFourBillionVisits) {
  std::array<Edge, 2> edges;
  RecordVisits(edges, 1, 1000, {Value(0, 0, 0), {}, 1000});
  for (uint64_t visits = 60'000; visits < 5'000'000'000; visits += 60'000) {
    RecordVisits(edges, 0, 60'000,
                 {Value(visits < 4'999'000'000 ? 0.5f : 0.25f, 0, 0), {}, visits});
  }
  EXPECT_GE(edges[0].visits, 1U << 30);
  EXPECT_GT(edges[1].visits, 0U);
  EXPECT_NEAR(edges[0].value.q(), -0.25f, 1e-4);
}

}  // namespace
}  // namespace salvo
