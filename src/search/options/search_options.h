// The settings of a search. Their meanings are in their declarations' help.
#pragma once

#include <string>

#include "options/option_set.h"

namespace salvo {

enum class FpuStrategy { kReduction, kAbsolute, kSame };

// How a node weighs trying moves against their values.
struct Exploration {
  float cpuct = 1.745f;
  float cpuct_base = 38739;
  float cpuct_factor = 3.894f;
  FpuStrategy fpu_strategy = FpuStrategy::kReduction;
  float fpu_value = 0.33f;
};

// How much sooner wins and later losses count, once the result is hardly in doubt.
struct MovesLeftOptions {
  float threshold = 0.8f;
  float slope = 0.0027f;
  float max_effect = 0.0345f;
  float constant_factor = 0;
  float scaled_factor = 1.6521f;
  float quadratic_factor = -0.6521f;
};

struct TemperatureOptions {
  float start = 0;
  int decay_moves = 0;
  int decay_delay_moves = 0;
  int cutoff_move = 0;
  float endgame = 0;
  float value_cutoff = 100;
  float visit_offset = 0;
};

enum class ContemptMode { kPlay, kWhite, kBlack, kDisable };

struct ContemptOptions {
  std::string contempt;  // Such as "50,name=200".
  ContemptMode mode = ContemptMode::kPlay;
  std::string opponent;
  float rating_advantage = 0;
  float calibration_elo = 0;
  float objectivity = 1;
  float reference_draw_rate = 0.5f;
  float max_contempt = 420;
  float attenuation = 1;
  float max_spread = 1.4f;
  float target_draw_rate = 0;
  float book_exit_bias = 0.65f;
};

struct SearchOptions {
  int minibatch_size = 0;         // 0 follows the search's size and the backend.
  int largest_batch = INT32_MAX;  // What the memory limit leaves room for.
  int max_prefetch = 32;

  Exploration exploration;
  Exploration at_root{.fpu_strategy = FpuStrategy::kSame, .fpu_value = 1};
  bool root_has_own_cpuct = false;
  MovesLeftOptions moves_left;
  float noise_epsilon = 0;
  float noise_alpha = 0.3f;
  TemperatureOptions temperature;
  bool plays_highest_lower_bound = true;  // Without a temperature. Otherwise, the most visited.

  float draw_score = 0;  // For White.
  ContemptOptions contempt;
  bool twofold_draws = true;
  bool bare_king_help = true;
  bool tablebase_fast_play = false;

  int move_overhead_ms = 200;
  float slowmover = 1;
  float smart_pruning_factor = 1.33f;
  int smart_pruning_minimum_batches = 0;
  float nodes_per_second_limit = 0;
  bool nodes_as_playouts = false;
  float minimum_kld_gain = 0;
  int kld_gain_interval = 100;

  int multi_pv = 1;
  bool move_stats = false;
  bool live_move_stats = false;
};

// Declares those that decide how the search explores, judges, chooses and spends its time.
void DeclareSearchOptions(OptionSet& options, SearchOptions& search);

}  // namespace salvo
