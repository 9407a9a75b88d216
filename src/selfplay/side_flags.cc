#include "selfplay/side_flags.h"

#include <algorithm>

namespace salvo {
namespace {

// Takes "player1." and the like out of a flag, and returns them.
std::vector<std::string> TakePrefixes(std::string& flag) {
  std::vector<std::string> taken;
  if (!flag.starts_with("--")) return taken;
  for (const std::string prefix : {"player1.", "player2.", "white.", "black."}) {
    // lc0 has both --no-white.name and --white.no-name.
    const size_t at = flag.starts_with("--no-") ? 5 : 2;
    if (flag.compare(at, prefix.size(), prefix) != 0) continue;
    flag.erase(at, prefix.size());
    taken.push_back(prefix);
  }
  return taken;
}

}  // namespace

void DeclareSideFlags(OptionSet& options, SideOptions& side,
                      std::vector<std::string> backend_names) {
  options.Add({"visits", ""}, side.visits, -1, 999'999'999,
              "Visits a move, with any that were kept.");
  options.Add({"playouts", ""}, side.playouts, -1, 999'999'999, "New visits a move.");
  options.Add({"movetime", ""}, side.move_time_ms, -1, 999'999'999,
              "Milliseconds a move, which the games that run at once share.");
  options.Add({"simulated-batch-ms", ""}, side.simulated.batch_ms, 0, 1e6,
              "Counts --movetime on a simulated clock, on which each batch costs this much.");
  options.Add({"simulated-position-ms", ""}, side.simulated.position_ms, 0, 1e6,
              "And each position in it this much more.");
  options.Add({"full-search-share", ""}, side.full_search_share, 0, 1,
              "Playout-cap randomisation: the share of moves that get the whole limit, noise and a "
              "record.");
  options.Add({"fast-visits", ""}, side.fast_visits, 1, 999'999'999, "Visits for the other moves.");
  options.Add({"resign-percentage", ""}, side.resign_percentage, 0, 100,
              "Resigns below this expected score.");
  options.Add({"resign-wdlstyle", ""}, side.resign_wdl_style,
              "Instead ends the game once a win, draw or loss is that near to certain.");
  options.Add({"resign-earliest-move", ""}, side.resign_earliest_move, 0, 1000,
              "No resignation comes before this move.");
  options.Add({"minimum-allowed-visits", ""}, side.minimum_allowed_visits, 0, 1'000'000,
              "Plays the best move instead of a drawn one with fewer visits.");
  options.Add({"reuse-tree", ""}, side.reuse_tree, "Keeps the search graph from move to move.");
  DeclareEngineOptions(options, side.engine, std::move(backend_names));
}

std::vector<std::string> CommonFlags(std::span<const std::string> flags) {
  std::vector<std::string> common;
  for (std::string flag : flags) {
    if (TakePrefixes(flag).empty()) common.push_back(flag);
  }
  return common;
}

std::vector<std::string> FlagsOfSide(std::span<const std::string> flags, int player,
                                     chess::Color color) {
  const auto is_ours = [&](const std::string& prefix) {
    return prefix == (player == 0 ? "player1." : "player2.") ||
           prefix == (color == chess::kWhite ? "white." : "black.");
  };
  std::vector<std::string> own;
  for (std::string flag : flags) {
    const std::vector<std::string> prefixes = TakePrefixes(flag);
    if (!prefixes.empty() && std::ranges::all_of(prefixes, is_ours)) own.push_back(flag);
  }
  return own;
}

}  // namespace salvo
