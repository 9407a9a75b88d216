#include "search/rules/root.h"

#include <algorithm>

#include "base/hash.h"
#include "search/rules/bare_king.h"

namespace salvo {
namespace {

std::optional<chess::Color> FavouredSide(ContemptMode mode, const Limits& limits,
                                         chess::Color to_move) {
  if (mode == ContemptMode::kWhite) return chess::kWhite;
  if (mode == ContemptMode::kBlack) return chess::kBlack;
  // Analysis takes no side unless it is told to.
  if (mode == ContemptMode::kDisable || limits.infinite) return std::nullopt;
  return to_move;
}

}  // namespace

Root::Root(const chess::Game& played, const Limits& limits, const SearchOptions& options)
    : game(played),
      twofold_draws(options.twofold_draws),
      // With one node, the network's own value is wanted.
      against_bare_king(limits.nodes.value_or(2) > 1 && BareKingValue(game.position())),
      contempt(options.contempt,
               FavouredSide(options.contempt.mode, limits, game.position().side_to_move())),
      rules(contempt.fingerprint() ^ (against_bare_king ? Mix(1 << 24) : 0) ^
            (twofold_draws ? 0 : Mix(2 << 24))) {
  const int first = std::max(0, game.length() - game.position().halfmove_clock());
  for (int ply = first; ply <= game.length(); ++ply) {
    if (game.ply(ply).repetitions == 1) salt ^= Mix(game.ply(ply).position.key());
  }
}

uint64_t Root::KeyOf(const chess::Game& line) const {
  // With the exact clock in the key, the graph has no cycles and the fifty-move rule is exact.
  const int clock = line.position().halfmove_clock();
  return line.position().key() ^ rules ^ Mix(clock) ^ (clock >= DepthOf(line) ? salt : 0);
}

Value Root::ValueOf(const chess::Position& position, Value from_network) const {
  if (against_bare_king) return BareKingValue(position).value_or(from_network);
  if (const auto wdl = in_tables ? tablebases->ProbeWdl(position) : std::nullopt) {
    // Short of certainty, as the fifty moves may run out.
    return {0.95f * Proof::Of(*wdl).value().q(), Proof::Of(*wdl).decisive() ? 0.05f : 1,
            from_network.m()};
  }
  return contempt.Applied(from_network, position.side_to_move());
}

// A win is exact only just after a capture or a pawn move, but a draw stays one.
Proof Root::Probe(const chess::Position& position) const {
  const bool fresh = position.halfmove_clock() == 0;
  if (!tablebases || !(fresh || in_tables)) return {};
  const std::optional<chess::Wdl> wdl = tablebases->ProbeWdl(position);
  return wdl && (fresh || !Proof::Of(*wdl).decisive()) ? Proof::Of(*wdl) : Proof();
}

}  // namespace salvo
