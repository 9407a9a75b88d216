#include "search/rules/root_tablebases.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "system/lc0_folders.h"

namespace salvo {
namespace {

using chess::Wdl;
using TableMove = chess::Tablebases::MoveResult;

// The network may choose among safe wins for this many plies, before the shortest is forced.
constexpr int kPatience = 16;

std::vector<TableMove> ProbeEachMove(const chess::Tablebases& tablebases,
                                     const chess::Position& position) {
  std::vector<TableMove> results;
  for (const chess::Move move : chess::LegalMoves(position)) {
    const std::optional<Wdl> wdl = tablebases.ProbeWdl(position.After(move));
    if (!wdl) return {};
    results.push_back({move, ForOpponent(*wdl), 0});
  }
  return results;
}

bool HasRepeated(const chess::Game& game) {
  const int first = std::max(0, game.length() - game.position().halfmove_clock());
  for (int ply = first; ply <= game.length(); ++ply) {
    if (game.ply(ply).repetitions > 0) return true;
  }
  return false;
}

}  // namespace

TableUse FilterByTablebases(const chess::Tablebases& tablebases, const chess::Game& game, bool fast,
                            std::span<RootMove> moves) {
  if (!tablebases.Covers(game.position())) return TableUse::kProofs;
  std::vector<TableMove> results = tablebases.ProbeDtz(game.position());
  const bool by_dtz = !results.empty();
  if (!by_dtz) results = ProbeEachMove(tablebases, game.position());
  if (results.empty()) return TableUse::kProofs;

  const int clock = game.position().halfmove_clock();
  const bool hurries = fast || clock >= kPatience || HasRepeated(game);
  std::vector<std::tuple<bool, Wdl, int>> ranks;
  chess::Game line = game;
  for (RootMove& move : moves) {
    TableMove result = *std::ranges::find(results, move.move, &TableMove::move);
    line.Play(move.move);
    if (line.ending() > chess::Ending::kCheckmate) result.wdl = Wdl::kDraw;
    // Without distances, the only sign of progress is a position that is new.
    if (!by_dtz && result.wdl == Wdl::kWin) result.dtz = line.current().repetitions;
    move.by_table = Proof::Of(ForOpponent(result.wdl)).OnePlyEarlier();
    // Then a way to the next capture or pawn move, if the search finds one, must rank higher.
    if (!by_dtz && line.position().halfmove_clock() > 0) move.by_table = move.by_table.Distant();
    line.Undo();
    // A distance may be one ply short, so a win at the very limit is not safe.
    const bool safe = by_dtz && result.wdl == Wdl::kWin && !hurries && clock + result.dtz < 98;
    const int progress = result.wdl > Wdl::kDraw ? (safe ? 0 : -result.dtz) : result.dtz;
    ranks.emplace_back(move.requested, result.wdl, result.wdl == Wdl::kDraw ? 0 : progress);
  }
  const auto best = std::ranges::max(ranks);
  for (size_t i = 0; i < moves.size(); ++i) moves[i].allowed = ranks[i] == best;
  // With DTZ, probing would only prove every capture a win, and end the search for a mate.
  return by_dtz ? TableUse::kNone : TableUse::kValues;
}

std::unique_ptr<chess::Tablebases> OpenTablebases(const std::string& folders,
                                                  const Notifier& notify) {
  if (folders.empty()) return nullptr;
  auto tablebases = std::make_unique<chess::Tablebases>(
      folders, [notify](const std::string& text) { notify("Syzygy: " + text); },
      (Lc0CacheFolder().parent_path() / "salvo/verified-tables").string());
  const chess::Tablebases::Inventory& found = tablebases->inventory();
  for (const std::string& fault : found.faults) notify("Syzygy: " + fault);
  notify(absl::StrCat("Syzygy: using ", found.wdl_files, " WDL and ", found.dtz_files,
                      " DTZ files, for up to ", found.most_pieces, " pieces"));
  if (found.dtz_files < found.wdl_files) {
    notify("Syzygy: without its DTZ file, a won ending may run into the fifty-move rule");
  }
  return tablebases;
}

}  // namespace salvo
