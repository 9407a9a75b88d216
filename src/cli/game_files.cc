#include "cli/game_files.h"

#include <filesystem>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "chess/epd.h"

namespace salvo {
namespace {

bool IsOfType(const std::string& path, const std::string& ending) {
  return absl::EndsWithIgnoreCase(path, ending) || absl::EndsWithIgnoreCase(path, ending + ".gz");
}

}  // namespace

GameFiles::GameFiles(const std::vector<std::string>& paths, Notifier notify)
    : notify_(std::move(notify)) {
  for (const std::string& path : paths) {
    std::set<std::string> inside;
    std::error_code ignored;
    for (const auto& file : std::filesystem::directory_iterator(path, ignored)) {
      if (IsOfType(file.path(), ".pgn")) inside.insert(file.path());
    }
    if (inside.empty()) inside.insert(path);
    paths_.insert(paths_.end(), inside.begin(), inside.end());
  }
}

std::optional<chess::PgnGame> GameFiles::Next() {
  while (status_.ok() && !paths_.empty()) {
    if (!file_) Open();
    std::optional<absl::StatusOr<chess::PgnGame>> game = pgn_ ? pgn_->Next() : std::nullopt;
    if (!positions_.empty()) {
      game = std::move(positions_.front());
      positions_.pop_front();
    }
    if (!game) {
      Close();
    } else if (game->ok()) {
      has_game_ = true;
      return **std::move(game);
    } else {
      ++skipped_;
      notify_(absl::StrCat("Skipping ", paths_.front(), ": ", game->status().message()));
    }
  }
  return std::nullopt;
}

absl::StatusOr<std::vector<chess::PgnGame>> GameFiles::All() {
  std::vector<chess::PgnGame> games;
  while (std::optional<chess::PgnGame> game = Next()) games.push_back(*std::move(game));
  RETURN_IF_ERROR(status_);
  return games;
}

void GameFiles::Open() {
  text_.rdbuf(&file_.emplace(paths_.front()));
  has_game_ = false;
  if (!IsOfType(paths_.front(), ".epd") && !IsOfType(paths_.front(), ".fen"))
    return static_cast<void>(pgn_.emplace(text_));
  absl::StatusOr<std::vector<chess::EpdRecord>> records = chess::ReadEpd(text_);
  if (!records.ok()) return Fail(records.status());
  for (const chess::EpdRecord& record : *records) {
    chess::PgnGame& game = positions_.emplace_back();
    game.start = record.position;
    game.chess960 = chess::IsChess960(game.start);
    game.tags = {{"Event", record.Name()}};
  }
}

void GameFiles::Close() {
  Fail(file_->status());
  if (!has_game_) Fail(absl::InvalidArgumentError("it has no game or position that can be read"));
  pgn_.reset();
  file_.reset();
  paths_.pop_front();
}

void GameFiles::Fail(const absl::Status& cause) {
  if (!cause.ok())
    status_.Update(
        {cause.code(), absl::StrCat("cannot read '", paths_.front(), "': ", cause.message())});
}

}  // namespace salvo
