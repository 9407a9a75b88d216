#include "search/rules/limited_strength.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/assert.h"

namespace salvo {
namespace {

struct Level {
  int elo;
  float nodes;
  // The higher it is, the more the visits follow how natural a move looks instead of its value.
  float cpuct;
  float temperature;
  // Fewer nodes would hardly weaken the lowest levels, so they spread theirs over more moves.
  float policy_temperature = EvaluatorOptions().policy_temperature;
};

// Fitted to the built-in network by bench/strength.py. Another network needs another fit.
constexpr std::array<Level, 5> kLevels{{
    {kLowestElo, 8, 20, 1, 3.4f},
    {1200, 8, 20, 1},
    {1400, 50, 9, 0.47f},
    {1700, 110, 6.2f, 0.34f},
    {kHighestElo, 900, 1.745f, 0},
}};

// Ample for those searches, and quick to clear between games.
constexpr int kLimitedRamMb = 64;

// The first moves are drawn more freely, but only among those that are nearly as good as the best.
constexpr int kOpeningMoves = 5;
constexpr float kOpeningTemperature = 1;
constexpr float kOpeningLossInPerCent = 4;

// Enough to mate with a rook well within the fifty moves.
constexpr int64_t kNodesToFinish = 400;

Level LevelAt(int elo) {
  SALVO_ASSERT(elo >= kLowestElo && elo <= kHighestElo);
  const auto above =
      std::ranges::lower_bound(kLevels.begin() + 1, kLevels.end(), elo, {}, &Level::elo);
  const Level& below = above[-1];
  const float share =
      static_cast<float>(elo - below.elo) / static_cast<float>(above->elo - below.elo);
  // Each doubling is worth about the same.
  const auto between = [&](float Level::*field) {
    return below.*field * std::pow((*above).*field / below.*field, share);
  };
  return {elo, between(&Level::nodes), between(&Level::cpuct),
          std::lerp(below.temperature, above->temperature, share),
          between(&Level::policy_temperature)};
}

int PiecesInPawns(const chess::Position& position, chess::Color side) {
  const auto count = [&](chess::PieceType type) {
    return std::popcount(position.pieces(side, type));
  };
  return 3 * (count(chess::kKnight) + count(chess::kBishop)) + 5 * count(chess::kRook) +
         9 * count(chess::kQueen);
}

int MaterialInPawns(const chess::Position& position, chess::Color side) {
  return PiecesInPawns(position, side) + std::popcount(position.pieces(side, chess::kPawn));
}

// The opponent has a bare king, or at most a rook's worth of pieces and is over a piece behind.
bool IsWonEnding(const chess::Position& position) {
  const chess::Color us = position.side_to_move();
  const int theirs = MaterialInPawns(position, Opponent(us));
  return theirs == 0 ||
         (PiecesInPawns(position, Opponent(us)) <= 5 && MaterialInPawns(position, us) > theirs + 3);
}

}  // namespace

EngineOptions CalibratedOptions(const EngineOptions& asked) {
  EngineOptions options;
  options.backend = {.weights = kBuiltInNetwork, .backend = "cpu", .options = "", .threads = 1};
  options.evaluator.policy_temperature = LevelAt(asked.elo).policy_temperature;
  options.ram_limit_mb =
      asked.ram_limit_mb > 0 ? std::min(asked.ram_limit_mb, kLimitedRamMb) : kLimitedRamMb;
  options.node_limit = asked.node_limit;
  options.limit_strength = asked.limit_strength;
  options.elo = asked.elo;

  SearchOptions& search = options.search;
  // It would follow the machine's speed.
  search.smart_pruning_factor = 0;
  search.move_overhead_ms = asked.search.move_overhead_ms;
  search.nodes_per_second_limit = asked.search.nodes_per_second_limit;
  search.multi_pv = asked.search.multi_pv;
  search.move_stats = asked.search.move_stats;
  search.live_move_stats = asked.search.live_move_stats;
  return options;
}

void PlayAtElo(int elo, const chess::Position& position, Limits& limits, SearchOptions& options) {
  const Level level = LevelAt(elo);
  int64_t nodes = std::lround(level.nodes);
  if (IsWonEnding(position)) {
    nodes = std::max(nodes, kNodesToFinish);
  } else {
    options.exploration.cpuct = level.cpuct;
    options.temperature.start = level.temperature;
    if (position.fullmove_number() <= kOpeningMoves && level.temperature < kOpeningTemperature) {
      options.temperature.start = kOpeningTemperature;
      options.temperature.value_cutoff = kOpeningLossInPerCent;
    }
  }
  limits.nodes = std::min(limits.nodes.value_or(nodes), nodes);
}

}  // namespace salvo
