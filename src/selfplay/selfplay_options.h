// The settings of self-play and of matches.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "chess/pgn.h"
#include "search/engine.h"
#include "search/pool/simulated_device.h"
#include "selfplay/sprt.h"

namespace salvo {

// How one player plays with one colour.
struct SideOptions {
  // With the defaults that lc0 has for self-play.
  SideOptions() {
    engine.cache_entries = 200'000;
    engine.evaluator = {
        .policy_temperature = 1, .history_fill = HistoryFill::kNo, .cache_history_length = 7};
    SearchOptions& search = engine.search;
    search.max_prefetch = 0;
    search.exploration.cpuct = search.at_root.cpuct = 1.2f;
    search.exploration.cpuct_factor = search.at_root.cpuct_factor = 0;
    search.exploration.fpu_value = 0;
    search.temperature.start = 1;
    search.noise_epsilon = 0.25f;
    search.smart_pruning_factor = 0;
    search.twofold_draws = false;
  }

  EngineOptions engine;
  std::string description;  // For the PGN.
  int64_t visits = -1;
  int64_t playouts = -1;
  int move_time_ms = -1;
  SimulatedDevice simulated;
  // Playout-cap randomisation: the other moves get `fast_visits`, no noise and no record.
  float full_search_share = 1;
  int fast_visits = 100;
  float resign_percentage = 0;
  bool resign_wdl_style = false;
  int resign_earliest_move = 0;
  int minimum_allowed_visits = 0;
  bool reuse_tree = false;
};

enum class OpeningOrder { kSequential, kShuffled, kRandom };

struct SelfPlayOptions {
  static constexpr int64_t kEndless = -1;
  static constexpr int64_t kBookOnce = -2;

  std::array<std::array<SideOptions, 2>, 2> sides;  // By player, then colour.
  int64_t games = kEndless;
  std::optional<Sprt::Claims> sprt;  // Its verdict ends the match. It needs mirrored openings.
  int parallelism = 0;
  uint64_t seed = 0;
  bool share_trees = true;
  float resign_playthrough = 0;  // Per cent of the games.
  int max_plies = 0;
  int report_lines = 0;

  std::vector<chess::PgnGame> openings;
  OpeningOrder opening_order = OpeningOrder::kSequential;
  bool mirror_openings = false;
  float opening_stop_chance = 0;
  bool chess960 = false;  // Without openings, games then start from its 960 positions.

  std::string folder;  // Empty for no files.
  bool writes_records = false;
  bool writes_pgn = false;
};

}  // namespace salvo
