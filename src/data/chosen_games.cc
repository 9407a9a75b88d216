#include "data/chosen_games.h"

#include "absl/strings/str_cat.h"
#include "chess/pgn_parser.h"

namespace salvo {

std::optional<chess::PgnGame> ChosenGames::Next() {
  while (const std::optional<games::FoundGame> found = NextText()) {
    if (!filter_.TakesGame(found->is_epd ? chess::PgnGame() : chess::ParsePgnTags(found->text))) {
      ++left_out_;
      continue;
    }
    absl::StatusOr<chess::PgnGame> game = found->Parse(notify_);
    ++(game.ok() ? taken_ : unreadable_);
    if (game.ok()) return *std::move(game);
    notify_(absl::StrCat("Skipping ", game.status().message()));
  }
  return std::nullopt;
}

absl::Status ChosenGames::status() const {
  const std::lock_guard lock(mutex_);
  if (!files_.status().ok() || taken_ > 0 || left_out_ + unreadable_ == 0) return files_.status();
  return absl::InvalidArgumentError(
      left_out_ > 0
          ? absl::StrCat("none of the ", left_out_ + unreadable_,
                         " games has the ratings, player and time control that were asked for")
          : "there is no game or position that can be read");
}

double ChosenGames::share_read() const {
  const std::lock_guard lock(mutex_);
  return files_.share_read();
}

std::optional<games::FoundGame> ChosenGames::NextText() {
  const std::lock_guard lock(mutex_);
  return stop_.stop_requested() ? std::nullopt : files_.NextUnparsed();
}

}  // namespace salvo
