#include "search/options/search_options.h"

#include "search/rules/contempt.h"

namespace salvo {
namespace {

void DeclareTime(OptionSet& options, SearchOptions& search) {
  for (const Option::Names& names :
       {Option::Names{"move-overhead", "MoveOverheadMs"}, {"", "Move Overhead"}}) {
    options.Add(names, search.move_overhead_ms, 0, 100'000'000,
                "Milliseconds kept in reserve for lag.");
  }
  options.Add({"slowmover", "Slowmover"}, search.slowmover, 0, 100,
              "Multiplies a move's share of the clock.");
  options.Add({"smart-pruning-factor", "SmartPruningFactor"}, search.smart_pruning_factor, 0, 10,
              "On the clock, moves once no other move could catch up, supposing that it would get "
              "the remaining visits divided by this. 0 always uses the whole budget.");
  options.Add({"smart-pruning-minimum-batches", "SmartPruningMinimumBatches"},
              search.smart_pruning_minimum_batches, 0, 10'000, "Batches before that may happen.");
  options.Add({"nps-limit", "NodesPerSecondLimit"}, search.nodes_per_second_limit, 0, 1e6,
              "Slows the search to this many nodes a second. 0 is no limit.");
  options.Add({"nodes-as-playouts", "NodesAsPlayouts"}, search.nodes_as_playouts,
              "A limit on nodes counts only new ones.");
  options.Add({"minimum-kldgain-per-node", "MinimumKLDGainPerNode"}, search.minimum_kld_gain, 0, 1,
              "Moves once the shares of the visits change by less than this for each node.");
  options.Add({"kldgain-average-interval", "KLDGainAverageInterval"}, search.kld_gain_interval, 1,
              10'000'000, "Nodes between two looks at those shares.");
}

void DeclareExploration(OptionSet& options, Exploration& exploration, bool at_root) {
  const auto names = [&](const std::string& flag, const std::string& uci_name) {
    return at_root ? Option::Names{flag + "-at-root", uci_name + "AtRoot"}
                   : Option::Names{flag, uci_name};
  };
  const auto help = [&](const char* text) { return at_root ? "The same for the root." : text; };
  options.Add(names("cpuct", "CPuct"), exploration.cpuct, 0, 100,
              help("Higher values try more moves; lower values search the best ones deeper."));
  options.Add(names("cpuct-base", "CPuctBase"), exploration.cpuct_base, 1, 1e9,
              help("The visits from which CPuct starts to grow."));
  options.Add(names("cpuct-factor", "CPuctFactor"), exploration.cpuct_factor, 0, 1000,
              help("How fast CPuct grows with the logarithm of the visits."));
  std::vector<std::string> strategies{"reduction", "absolute"};
  if (at_root) strategies.emplace_back("same");
  options.AddEnum(names("fpu-strategy", "FpuStrategy"), exploration.fpu_strategy, strategies,
                  help("Whether FpuValue is taken off a position's value, or stands alone."));
  options.Add(names("fpu-value", "FpuValue"), exploration.fpu_value, -100, 100,
              help("How much worse than its position an unvisited move is taken to be."));
}

void DeclareMovesLeft(OptionSet& options, MovesLeftOptions& moves_left) {
  options.Add({"moves-left-threshold", "MovesLeftThreshold"}, moves_left.threshold, 0, 1,
              "Beyond this Q, quicker wins and slower losses are preferred.");
  options.Add({"moves-left-slope", "MovesLeftSlope"}, moves_left.slope, 0, 1,
              "What a ply is then worth.");
  options.Add({"moves-left-max-effect", "MovesLeftMaxEffect"}, moves_left.max_effect, 0, 1,
              "The most that plies can be worth.");
  options.Add({"moves-left-constant-factor", "MovesLeftConstantFactor"}, moves_left.constant_factor,
              -1, 1,
              "That is multiplied by a polynomial in how far Q is past the threshold. This is its "
              "constant term.");
  options.Add({"moves-left-scaled-factor", "MovesLeftScaledFactor"}, moves_left.scaled_factor, -2,
              2, "Its linear term.");
  options.Add({"moves-left-quadratic-factor", "MovesLeftQuadraticFactor"},
              moves_left.quadratic_factor, -1, 1, "Its quadratic term.");
}

void DeclareChance(OptionSet& options, SearchOptions& search) {
  TemperatureOptions& temperature = search.temperature;
  options.Add(
      {"temperature", "Temperature"}, temperature.start, 0, 100,
      "Draws the move in proportion to its visits to the power of 1 over this. 0 plays the best.");
  options.Add({"tempdecay-moves", "TempDecayMoves"}, temperature.decay_moves, 0, 640,
              "The temperature falls to 0 over this many moves. 0 keeps it.");
  options.Add({"tempdecay-delay-moves", "TempDecayDelayMoves"}, temperature.decay_delay_moves, 0,
              100, "Moves before it starts to fall.");
  options.Add({"temp-cutoff-move", "TempCutoffMove"}, temperature.cutoff_move, 0, 1000,
              "From this move on, the temperature is TempEndgame. 0 is never.");
  options.Add({"temp-endgame", "TempEndgame"}, temperature.endgame, 0, 100,
              "The late temperature, below which it also does not fall.");
  options.Add({"temp-value-cutoff", "TempValueCutoff"}, temperature.value_cutoff, 0, 100,
              "Never draws a move that scores this many per cent below the best.");
  options.Add({"temp-visit-offset", "TempVisitOffset"}, temperature.visit_offset, -1000, 1000,
              "Added to each move's visits before the draw.");
  options.Add({"noise-epsilon", "DirichletNoiseEpsilon"}, search.noise_epsilon, 0, 1,
              "The share of noise in the root's priors.");
  options.Add({"noise-alpha", "DirichletNoiseAlpha"}, search.noise_alpha, 0, 1e7,
              "Higher values spread that noise more evenly.");
}

void DeclareContempt(OptionSet& options, ContemptOptions& contempt) {
  const auto parses = [](const std::string& text) {
    ContemptOptions trial;
    trial.contempt = text;
    return ContemptAgainst(trial).has_value();
  };
  options.AddChecked({"contempt", "Contempt"}, contempt.contempt, parses,
                     "Elo such as 100, or 50,name=200",
                     "How much stronger Salvo takes itself to be, or to be than a named opponent.");
  options.AddEnum({"contempt-mode", "ContemptMode"}, contempt.mode,
                  {"play", "white_side_analysis", "black_side_analysis", "disable"},
                  "Who has that edge. play is the side to move, and nobody under go infinite.");
  options.Add({"", "UCI_Opponent"}, contempt.opponent,
              "Set by the GUI, and matched with the names in Contempt.");
  options.Add({"", "UCI_RatingAdv"}, contempt.rating_advantage, -10'000, 10'000,
              "Set by the GUI: the edge if Contempt is empty.");
  options.Add({"contempt-max-value", "ContemptMaxValue"}, contempt.max_contempt, 0, 10'000,
              "The largest edge that is heeded.");
  options.Add({"wdl-contempt-attenuation", "WDLContemptAttenuation"}, contempt.attenuation, -10, 10,
              "Multiplies its effect.");
  options.Add({"wdl-calibration-elo", "WDLCalibrationElo"}, contempt.calibration_elo, 0, 10'000,
              "Adapts the chance of a draw to players of this strength. 0 leaves the network's.");
  options.Add({"wdl-eval-objectivity", "WDLEvalObjectivity"}, contempt.objectivity, 0, 1,
              "How much of the contempt is taken out of the scores that are shown.");
  options.Add({"wdl-draw-rate-reference", "WDLDrawRateReference"}, contempt.reference_draw_rate,
              0.001f, 0.999f, "The network's own draw rate in equal positions.");
  options.Add({"wdl-draw-rate-target", "WDLDrawRateTarget"}, contempt.target_draw_rate, 0, 0.999f,
              "The draw rate to adapt it to, without WDLCalibrationElo. 0 leaves it.");
  options.Add({"wdl-book-exit-bias", "WDLBookExitBias"}, contempt.book_exit_bias, -2, 2,
              "How uneven the openings are, where 1 is an even chance to win.");
  options.Add({"wdl-max-s", "WDLMaxS"}, contempt.max_spread, 0, 10,
              "The widest spread of results that the network is believed.");
}

}  // namespace

void DeclareSearchOptions(OptionSet& options, SearchOptions& search) {
  DeclareTime(options, search);
  DeclareExploration(options, search.exploration, /*at_root=*/false);
  options.Add({"root-has-own-cpuct-params", "RootHasOwnCpuctParams"}, search.root_has_own_cpuct,
              "Puts the next three into effect.");
  DeclareExploration(options, search.at_root, /*at_root=*/true);
  DeclareChance(options, search);
  options.Add({"two-fold-draws", "TwoFoldDraws"}, search.twofold_draws,
              "A position that repeats within the search counts as a draw.");
  options.Add({"bare-king-help", "BareKingHelp"}, search.bare_king_help,
              "Against a bare king, drives it to a corner instead of asking the network's value.");
  DeclareMovesLeft(options, search.moves_left);
  options.Add(
      {"syzygy-fast-play", "SyzygyFastPlay"}, search.tablebase_fast_play,
      "In the tablebases, plays only the wins that are nearest to a capture, pawn move or mate.");
  options.Add({"draw-score", "DrawScore"}, search.draw_score, -1, 1,
              "What a draw is worth to White, where a win is 1.");
  DeclareContempt(options, search.contempt);
}

}  // namespace salvo
