// Walks through a game that was read from a file, and turns the chosen positions into records.
#pragma once

#include "chess/pgn.h"
#include "data/game_filter.h"
#include "selfplay/game_recorder.h"

namespace salvo {

// It stops at each position from which the filter takes the move, or at the only position of a game
// without moves.
class GameWalk {
 public:
  GameWalk(chess::PgnGame pgn, const GameFilter& filter, const InputFormat& format,
           HistoryFill fill);

  bool done() const { return ply_ == taken_.size(); }
  const chess::PgnGame& pgn() const { return pgn_; }
  const chess::Game& game() const { return game_; }
  chess::Move played() const { return pgn_.moves.empty() ? chess::Move{} : pgn_.moves[ply_].move; }

  // The move played, with the game's result or with the evaluation in the comments. Nothing if the
  // game lacks it.
  std::optional<Label> LabelByResult() const;
  std::optional<Label> LabelByComment() const;

  // Records the position if it has a label.
  void Advance(std::optional<Label> label);
  const std::vector<lczero::TrainingRecord>& Finish();

 private:
  void Step();
  void SkipToTakenMove();
  int SignOfMover() const { return game_.position().side_to_move() == chess::kWhite ? 1 : -1; }

  chess::PgnGame pgn_;
  std::vector<bool> taken_;
  chess::Game game_;
  GameRecorder recorder_;
  size_t ply_ = 0;
};

}  // namespace salvo
