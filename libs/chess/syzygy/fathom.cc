#include "chess/syzygy/fathom.h"

#include <tbprobe.h>

#include <algorithm>

#include "base/assert.h"
#include "base/path_list.h"
#include "chess/movegen.h"

namespace chess::syzygy {
namespace {

// Fathom takes a position as its bitboards, its state, and then `more`.
unsigned CallFathom(auto function, const Position& position, unsigned clock, auto... more) {
  const unsigned en_passant = position.EnPassantCapturers() ? position.en_passant() : 0;
  return function(position.pieces(kWhite), position.pieces(kBlack), position.pieces(kKing),
                  position.pieces(kQueen), position.pieces(kRook), position.pieces(kBishop),
                  position.pieces(kKnight), position.pieces(kPawn), clock, /*castling=*/0U,
                  en_passant, position.side_to_move() == kWhite, more...);
}

}  // namespace

Fathom& Fathom::Instance() {
  static Fathom fathom;
  return fathom;
}

void Fathom::Add(const std::vector<Folder>& folders) {
  Restart([&] {
    for (const Folder& folder : folders) folders_.push_back(&folder);
  });
}

void Fathom::Remove(const std::vector<Folder>& folders) {
  Restart([&] {
    for (const Folder& folder : folders) std::erase(folders_, &folder);
  });
}

void Fathom::Restart(absl::FunctionRef<void()> change_folders) {
  std::vector<std::unique_lock<std::shared_mutex>> locks;
  for (Stripe& stripe : stripes_) locks.emplace_back(stripe.mutex);
  change_folders();
  // A damaged file would hide a whole one of the same name in a later folder.
  std::stable_partition(folders_.begin(), folders_.end(), [](const Folder* folder) {
    return std::ranges::count(folder->files, TableFile::State::kDamaged, &TableFile::state) == 0;
  });
  tables_.clear();
  std::string paths;
  for (const Folder* folder : folders_) {
    if (!paths.empty()) paths += salvo::kPathListSeparator;
    paths += folder->path;
    for (const auto& file : folder->files) {
      if (Table& table = tables_[file->key()]; !table.file) table.file = file;
    }
  }
  if (!paths.empty()) tb_init(paths.c_str());
}

std::shared_lock<std::shared_mutex> Fathom::Lock() {
  static std::atomic<size_t> threads = 0;
  thread_local const size_t thread = threads++;
  return std::shared_lock(stripes_[thread % stripes_.size()].mutex);
}

// Debian builds Fathom without the lock that guards a table's first use, so one thread makes that
// use here. That of a DTZ table is guarded by `dtz_mutex_`.
void Fathom::Table::Open() {
  SALVO_ASSERT(file->state() == TableFile::State::kWhole);
  std::call_once(opened, [&] {
    if (file->kind() == TableKind::kWdl) ProbeWdl(file->sample());
  });
}

std::optional<Wdl> Fathom::ProbeWdl(const Position& position) {
  const unsigned result = CallFathom(tb_probe_wdl, position, /*clock=*/0);
  if (result == TB_RESULT_FAILED) return std::nullopt;
  return static_cast<Wdl>(result);
}

std::vector<Tablebases::MoveResult> Fathom::ProbeDtz(const Position& position) {
  std::array<unsigned, TB_MAX_MOVES> found{TB_RESULT_FAILED};
  // Fathom keeps the clock in a byte, and beyond the fifty moves it makes no difference.
  const unsigned clock = std::min(position.halfmove_clock(), kFiftyMovePlies);
  const std::lock_guard lock(dtz_mutex_);
  if (CallFathom(tb_probe_root, position, clock, found.data()) == TB_RESULT_FAILED) return {};
  constexpr std::array kPromotions{kNoPiece, kQueen, kRook, kBishop, kKnight};
  const auto end = std::ranges::find(found, TB_RESULT_FAILED);
  std::vector<Tablebases::MoveResult> results;
  for (const Move move : LegalMoves(position)) {
    const auto entry = std::find_if(found.begin(), end, [&](unsigned bits) {
      return static_cast<Square>(TB_GET_FROM(bits)) == move.from() &&
             static_cast<Square>(TB_GET_TO(bits)) == move.to() &&
             kPromotions[TB_GET_PROMOTES(bits)] == move.promotion();
    });
    if (entry == end) return {};
    results.push_back(
        {move, static_cast<Wdl>(TB_GET_WDL(*entry)), static_cast<int>(TB_GET_DTZ(*entry))});
  }
  return results;
}

}  // namespace chess::syzygy
