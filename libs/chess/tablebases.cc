#include "chess/tablebases.h"

#include <algorithm>
#include <filesystem>

#include "base/path_list.h"
#include "chess/movegen.h"
#include "chess/syzygy/fathom.h"

namespace chess {
namespace {

using syzygy::Fathom;
using syzygy::TableFile;
using syzygy::TableKind;

// Enough for every table of up to four pieces, and too little to be felt at start-up.
constexpr uint64_t kBytesVerifiedAtOnce = 16 << 20;

// A DTZ table holds only one side to move. So after each of the root's moves, Fathom may look at
// every reply, and then at the pawn moves that follow it.
constexpr int kDtzProbePlies = 3;

std::string DamageNotice(const TableFile& file) {
  return file.path().string() + " is incomplete, damaged or unreadable";
}

}  // namespace

std::vector<std::string> TableFilesIn(const std::string& folders) {
  std::vector<std::string> paths;
  for (const std::string& folder : salvo::SplitPathList(folders)) {
    std::error_code ignored;
    for (const std::filesystem::path& path : std::filesystem::directory_iterator(folder, ignored)) {
      if (path.extension() == ".rtbw" || path.extension() == ".rtbz")
        paths.push_back(path.string());
    }
  }
  return paths;
}

Tablebases::Tablebases(const std::string& folders, salvo::Notifier notify,
                       const std::string& record_folder)
    : notify_(std::move(notify)) {
  std::vector<File> files;
  for (const std::string& item : salvo::SplitPathList(folders)) {
    syzygy::Folder folder{item, {}};
    for (const std::string& path : TableFilesIn(folder.path)) {
      folder.files.push_back(files.emplace_back(std::make_shared<TableFile>(path, record_folder)));
    }
    if (folder.files.empty()) {
      std::error_code error;
      const std::filesystem::directory_iterator listing(folder.path, error);
      inventory_.faults.push_back(
          folder.path +
          (error ? ": " + error.message() : " has no tables; subfolders are not searched"));
    } else {
      folders_.push_back(std::move(folder));
    }
  }
  std::ranges::stable_sort(files, {}, &TableFile::size);
  uint64_t bytes = 0;
  for (const File& file : files) {
    if ((bytes += file->size()) <= kBytesVerifiedAtOnce) file->Verify();
    if (file->state() == TableFile::State::kDamaged) {
      inventory_.faults.push_back(DamageNotice(*file));
    } else if (files_.try_emplace(file->key(), file).second) {
      const bool is_wdl = file->kind() == TableKind::kWdl;
      ++(is_wdl ? inventory_.wdl_files : inventory_.dtz_files);
      const int pieces = Count(file->sample().occupied());
      if (is_wdl) inventory_.most_pieces = std::max(inventory_.most_pieces, pieces);
    }
  }
  if (inventory_.wdl_files > 0) Fathom::Instance().Add(folders_);
}

Tablebases::~Tablebases() {
  if (inventory_.wdl_files > 0) Fathom::Instance().Remove(folders_);
}

std::optional<Wdl> Tablebases::ProbeWdl(const Position& position) const {
  if (!Covers(position)) return std::nullopt;
  const auto lock = Fathom::Instance().Lock();
  return HasTablesFrom(position, /*other_moves=*/0) ? Fathom::ProbeWdl(position) : std::nullopt;
}

std::vector<Tablebases::MoveResult> Tablebases::ProbeDtz(const Position& position) const {
  if (!Covers(position)) return {};
  const auto lock = Fathom::Instance().Lock();
  const bool has_dtz =
      Count(position.occupied()) == 2 || HasTable(KeyOf(position, TableKind::kDtz));
  if (!has_dtz || !HasTablesFrom(position, kDtzProbePlies)) return {};
  return Fathom::Instance().ProbeDtz(position);
}

bool Tablebases::HasTablesFrom(const Position& position, int other_moves) const {
  if (Count(position.occupied()) == 2) return true;  // Bare kings need no table.
  if (!HasTable(KeyOf(position, TableKind::kWdl))) return false;
  return std::ranges::all_of(LegalMoves(position), [&](Move move) {
    if (Contains(position.occupied(), move.to()) || move.kind() == Move::kEnPassant) {
      return HasTablesFrom(position.After(move), 0);
    }
    if (Contains(position.pieces(kPawn), move.from())) {
      return other_moves == 0 || HasTablesFrom(position.After(move), 0);
    }
    return other_moves <= 1 || HasTablesFrom(position.After(move), other_moves - 1);
  });
}

bool Tablebases::HasTable(uint64_t key) const {
  const auto own = files_.find(key);
  if (own == files_.end() || !IsWhole(own->second)) return false;
  Fathom::Table& table = Fathom::Instance().TableFor(key);
  if (!IsWhole(table.file)) return false;  // It may be a copy in another folder.
  table.Open();
  return true;
}

bool Tablebases::IsWhole(const File& file) const {
  using enum TableFile::State;
  if (file->state() == kUnverified && file->is_small()) file->Verify();
  if (file->state() == kWhole) return true;
  const std::lock_guard lock(mutex_);
  if (file->state() == kDamaged && named_.insert(file->path().string()).second) {
    notify_(DamageNotice(*file));
  }
  // One at a time, for the disk's sake. A later probe will ask for this one again.
  if (file->state() == kUnverified && (!in_background_ || in_background_->state() != kUnverified)) {
    notify_("verifying " + file->path().string() + ", which is not used until that is done");
    in_background_ = file;
    verifier_ = std::jthread([file](const std::stop_token& stop) { file->Verify(stop); });
  }
  return false;
}

}  // namespace chess
