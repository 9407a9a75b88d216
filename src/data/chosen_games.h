// The games of some files that pass a filter, for several threads at once. Only finding a game's
// text takes turns: each thread parses its own.
#pragma once

#include <atomic>
#include <mutex>
#include <stop_token>

#include "data/game_filter.h"
#include "games/game_files.h"

namespace salvo {

class ChosenGames {
 public:
  ChosenGames(const std::vector<std::string>& paths, const std::string& encoding, GameFilter filter,
              Notifier notify, std::stop_token stop = {})
      : files_(paths, encoding, notify),
        filter_(std::move(filter)),
        notify_(std::move(notify)),
        stop_(std::move(stop)) {}

  // Nothing at the end, or once a stop is requested.
  std::optional<chess::PgnGame> Next();
  const GameFilter& filter() const { return filter_; }

  // Before the first game, whether the files exist. After the last, it is also an error if no game
  // could be read, or none passed the filter.
  absl::Status status() const;
  int64_t unreadable() const { return unreadable_; }
  int64_t left_out() const { return left_out_; }
  // From 0 to 1, or negative if the size of the input is not known.
  double share_read() const;

 private:
  std::optional<games::FoundGame> NextText();

  mutable std::mutex mutex_;  // Guards the files.
  games::GameFiles files_;
  const GameFilter filter_;
  const Notifier notify_;
  const std::stop_token stop_;
  std::atomic<int64_t> taken_ = 0;
  std::atomic<int64_t> left_out_ = 0;
  std::atomic<int64_t> unreadable_ = 0;
};

}  // namespace salvo
