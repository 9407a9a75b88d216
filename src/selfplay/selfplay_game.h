// One self-play game, as a run of searches for a pool.
#pragma once

#include <functional>
#include <random>

#include "search/pool/search_pool.h"
#include "selfplay/game_recorder.h"
#include "selfplay/selfplay_options.h"

namespace salvo {

struct FinishedGame {
  int64_t number;
  chess::PgnGame pgn;
  int opening_plies = 0;
  int64_t nodes = 0;
  bool cut_off = false;
  // For a game without resignation: below this threshold, resigning would not have changed the
  // result.
  std::optional<float> safe_resign_threshold = {};
  std::string training_file = {};
};

// Player 1 is White in the games with even numbers.
inline chess::Color ColorOfFirstPlayer(int64_t game) {
  return game % 2 == 0 ? chess::kWhite : chess::kBlack;
}

class SelfPlayGame : public SearchJob {
 public:
  // What the games of a tournament have in common.
  struct Setting {
    const SelfPlayOptions& options;
    const SearchPool& pool;
    std::array<std::array<int, 2>, 2> players;  // In the pool, for each of the options' sides.
    std::function<void(int64_t game, const chess::Game&, const Report&)> on_move;
    std::function<absl::Status(FinishedGame, std::span<const lczero::TrainingRecord>)> on_end;
  };

  SelfPlayGame(const Setting& setting, int64_t number, chess::PgnGame opening);

  Next Continue(const Report* report) override;

 private:
  int PlayerOf(chess::Color color) const {
    return color == ColorOfFirstPlayer(game_.number) ? 0 : 1;
  }
  const SideOptions& SideOf(chess::Color color) const {
    return setting_.options.sides[PlayerOf(color)][color];
  }
  int PoolPlayerOf(chess::Color color) const { return setting_.players[PlayerOf(color)][color]; }
  chess::Color mover() const { return line_.position().side_to_move(); }

  Order NextOrder();
  void Take(const Report& report);
  bool Resigns(const lczero::Estimate& best);
  void JudgePosition();
  // The outcome is for the side to move.
  void End(int outcome, const char* termination, uint8_t flags);
  absl::Status Deliver();

  const Setting& setting_;
  FinishedGame game_;
  chess::Game line_;
  std::mt19937 random_;
  GameRecorder recorder_;
  bool may_resign_;
  bool searches_fully_ = true;
  SearchOptions search_options_;
  uint8_t flags_ = 0;
  // For Black's win, a draw and White's win: the lowest threshold that would have declared it.
  std::array<float, 3> closest_calls_{1, 1, 1};
};

}  // namespace salvo
