#include "search/rules/root.h"

#include <algorithm>

#include <bit>

#include "base/hash.h"
#include "search/rules/bare_king.h"
#include "search/rules/root_tablebases.h"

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

// 0 if every fact is. Each place in the list hashes differently.
uint64_t KeyOfFacts(std::initializer_list<uint64_t> facts) {
  uint64_t key = 0;
  for (uint64_t place = 0; const uint64_t fact : facts) {
    key ^= fact == 0 ? 0 : Mix(Mix(place) ^ fact);
    ++place;
  }
  return key;
}

}  // namespace

Root::Root(const chess::Game& played, const Limits& limits, const SearchOptions& options)
    : game(played),
      policy_only(limits.nodes && *limits.nodes <= 1),
      twofold_draws(options.twofold_draws),
      against_bare_king(options.bare_king_help && !policy_only && BareKingValue(game.position())),
      contempt(options.contempt,
               FavouredSide(options.contempt.mode, limits, game.position().side_to_move())) {
  const int first = std::max(0, game.length() - game.position().halfmove_clock());
  for (int ply = first; ply <= game.length(); ++ply) {
    if (game.ply(ply).repetitions == 1) repetitions_key ^= Mix(game.ply(ply).position.key());
  }
}

void Root::Prepare(const Limits& limits, const SearchOptions& options,
                   const chess::Tablebases* available) {
  const chess::LegalMoves legal(game.position());
  for (const chess::Move move : Searchable(legal)) {
    const bool requested =
        limits.search_moves.empty() || std::ranges::count(limits.search_moves, move) > 0;
    moves.push_back({move, requested, requested});
  }
  if ((tablebases = available)) {
    table_use = FilterByTablebases(*tablebases, game, options.tablebase_fast_play, moves);
    in_tables = table_use != TableUse::kProofs;
  }

  rules_key = KeyOfFacts({contempt.fingerprint(), std::bit_cast<uint32_t>(options.draw_score),
                          against_bare_king, !twofold_draws, static_cast<uint64_t>(table_use)});
  uint64_t excluded = 0;
  for (const RootMove& move : moves) {
    if (!move.allowed) excluded ^= Mix(std::bit_cast<uint16_t>(move.move));
  }
  question_key = KeyOfFacts({excluded, policy_only, options.noise_epsilon > 0});
}

uint64_t Root::KeyOf(const chess::Game& line) const {
  // With the exact clock in the key, the graph has no cycles and the fifty-move rule is exact.
  const int clock = line.position().halfmove_clock();
  const bool can_repeat_the_game = clock >= DepthOf(line);
  return line.position().key() ^ Mix(clock) ^ rules_key ^
         (can_repeat_the_game ? repetitions_key : 0);
}

Value Root::ValueOf(const chess::Position& position, Value from_network) const {
  if (against_bare_king) return BareKingValue(position).value_or(from_network);
  const std::optional<chess::Wdl> wdl =
      table_use == TableUse::kValues ? tablebases->ProbeWdl(position) : std::nullopt;
  if (wdl) {
    // A win is short of certain, as the fifty moves may run out.
    constexpr float kWin = 0.95f;
    const float q = kWin * Proof::Of(*wdl).value().q();
    return {q, 1 - std::abs(q), from_network.m()};
  }
  return contempt.Applied(from_network, position.side_to_move());
}

// A win is exact only just after a capture or a pawn move, but a draw stays one.
Proof Root::Probe(const chess::Position& position) const {
  const bool fresh = position.halfmove_clock() == 0;
  if (table_use == TableUse::kNone || (table_use == TableUse::kProofs && !fresh)) return {};
  const std::optional<chess::Wdl> wdl = tablebases->ProbeWdl(position);
  return wdl && (fresh || !Proof::Of(*wdl).decisive()) ? Proof::Of(*wdl) : Proof();
}

}  // namespace salvo
