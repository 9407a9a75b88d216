// Decides which searches a position of a game needs: one for its value, some that compare the move
// that was played with the best of the others, and a glance at every move after a mistake.
#pragma once

#include <deque>

#include "analysis/analysed_game.h"
#include "search/result/report.h"

namespace salvo {

struct StudyOptions {
  // The limits of a position's first search. The others take multiples of them.
  int64_t nodes = 1000;
  int move_time_ms = 0;  // 0 for none.
  bool lists_choices = false;
};

// The searches should share a graph, as each counts the visits of those before it.
class PositionStudy {
 public:
  // Together they take up to about this many times the nodes of the first.
  static constexpr int kMostEffort = 16;

  // `played` is null at the end of a game. The options must outlive the study.
  PositionStudy(chess::Game history, chess::Move played, const StudyOptions& options);

  // The limits of the next search, or nothing once the verdict is complete.
  std::optional<Limits> NextSearch() const;
  // The report must have the lines that the verdict is to show.
  void Take(const Report& report);

  const chess::Game& history() const { return history_; }
  bool has_verdict() const { return !verdict_.lines.empty(); }
  Verdict& verdict() { return verdict_; }

 private:
  struct Request {
    Line* answer;
    std::vector<chess::Move> moves;
    double effort;
  };

  chess::Color mover() const { return history_.position().side_to_move(); }
  void Compare();
  void JudgeChoices();

  chess::Game history_;
  chess::Move played_move_;
  const StudyOptions& options_;
  std::vector<chess::Move> other_moves_;
  Line played_;
  Line better_;
  double effort_ = 1;  // Of the latest requests.
  std::deque<Request> requests_;
  Verdict verdict_;
};

}  // namespace salvo
