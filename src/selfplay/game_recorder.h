// Training records from the labels of a game's positions.
#pragma once

#include <optional>
#include <vector>

#include "neural/encoding/encoder.h"
#include "selfplay/label.h"

namespace salvo {

// 1, 0 or -1 for White, from a PGN result. Nothing for "*".
std::optional<int> OutcomeOf(const std::string& result);

// Turns a game's labelled positions into training records.
class GameRecorder {
 public:
  GameRecorder(const InputFormat& format, HistoryFill fill) : format_(format), fill_(fill) {}

  // Positions may be left out.
  void Add(const chess::Game& game, const Label& label, chess::Move played);
  // Without an outcome, each record takes its label's estimate for one. The plies left are counted
  // to the position in which the game ended or, if that is null, estimated by the last label.
  const std::vector<lczero::TrainingRecord>& Finish(std::optional<int> outcome,
                                                    const chess::Position* end, uint8_t flags = 0);

 private:
  InputFormat format_;
  HistoryFill fill_;
  std::vector<lczero::TrainingRecord> records_;
  std::vector<bool> knows_played_;  // Whether each label had an estimate of the move played.
  std::vector<int> plies_;          // Of each record. Even ones are White's.
};

}  // namespace salvo
