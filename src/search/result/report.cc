#include "search/result/report.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "neural/encoding/policy_index.h"
#include "search/gather/puct.h"
#include "search/result/move_choice.h"

namespace salvo {
namespace {

// The edge to play in the position at the end of `line`.
std::optional<Edge> BestReply(const Search& search, const chess::Game& line) {
  if (search.root().EndsInRepetition(line) || line.ending() != chess::Ending::kNone) return {};
  const LockedNode node = search.store().LockIfPresent(search.root().KeyOf(line), line.position());
  if (!node || node->edge_count == 0) return {};
  const Edge best = std::ranges::max(search.store().EdgesOf(*node), {}, [](const Edge& reply) {
    return Standing(reply, Probability(reply.prior));
  });
  if (best.visits == 0) return {};
  return best;
}

std::vector<chess::Move> BestLine(const Search& search, const Edge& first) {
  chess::Game game = search.root().game;
  std::vector<chess::Move> line;
  for (std::optional<Edge> edge = first; edge; edge = BestReply(search, game)) {
    line.push_back(edge->move);
    game.Play(edge->move);
  }
  return line;
}

std::optional<float> NetworkQ(const Search& search, chess::Game& game, const Edge& edge) {
  game.Play(edge.move);
  const LockedNode node = search.store().LockIfPresent(search.root().KeyOf(game), game.position());
  game.Undo();
  if (node && node->evaluated()) return node->network_value.OnePlyEarlier().q();
  return edge.proof.known() ? std::optional(edge.value.q()) : std::nullopt;
}

// The tables speak for a move unless the search has found its mate.
MoveReport ReportOf(Edge edge, const RootMove& move) {
  const Proof by_table = move.by_table;
  if (by_table.known() && !edge.proof.decisive()) {
    edge.proof = by_table.decisive() ? by_table : edge.proof;
    edge.value = Value(by_table.value().q(), by_table.value().d(), edge.value.m());
  }
  MoveReport report;
  report.edge = edge;
  report.requested = move.requested;
  report.allowed = move.allowed;
  report.has_value = edge.visits > 0 || by_table.known();
  report.by_table = by_table;
  report.prior = move.prior;
  report.network_prior = move.network_prior;
  return report;
}

}  // namespace

Report MakeReport(const Search& search, int lines, std::mt19937* random) {
  const Root& root = search.root();
  Report report;
  report.progress = search.progress();
  report.network = search.traits().network;
  float visited = 0;
  {
    const LockedNode node = search.store().Lock(root.id);
    const std::span<const Edge> edges = search.store().EdgesOf(*node);
    report.root = Summarize(*node, edges);
    report.root_network_value = root.network_value;
    for (size_t i = 0; i < edges.size(); ++i) {
      report.moves.push_back(ReportOf(edges[i], root.moves[i]));
      if (edges[i].visits > 0) visited += root.moves[i].prior;
    }
  }
  const SelectionParams params = SelectionParams::At(0, root, search.options());
  report.draw_score = params.draw_score;
  const Puct puct(params, report.root, visited);
  for (MoveReport& move : report.moves) move.utility = puct.Utility(move.edge);
  ChooseMove(report, search.options(), root.game.position().fullmove_number(), random);
  if (lines == 0) return report;

  const Orientation orientation = OrientationOf(root.game.position(), report.network.input);
  const chess::Color side = root.game.position().side_to_move();
  chess::Game game = root.game;
  for (MoveReport& move : report.moves) {
    uint16_t index = 0;
    PolicyIndices({&move.edge.move, 1}, orientation, &index);
    move.policy_index = index;
    move.exploration =
        puct.Weight(move.prior) / static_cast<float>(1 + move.edge.visits + move.edge.in_flight);
    move.network_q = NetworkQ(search, game, move.edge);
    move.edge.value = root.contempt.Shown(move.edge.value, side);
    if (move.requested && lines-- > 0) move.line = BestLine(search, move.edge);
  }
  report.root.value = root.contempt.Shown(report.root.value, side);
  return report;
}

}  // namespace salvo
