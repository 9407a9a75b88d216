// Training records grouped into games, so that whole games can be held out for validation.
#pragma once

#include <vector>

#include "lczero/chunk_list.h"
#include "lczero/training_record.h"

namespace salvo {

// A chunk's records, a game at a time. The format does not mark where games end, so one is taken to
// begin wherever pieces reappear, or after 1,024 records.
class GameReader {
 public:
  explicit GameReader(const lczero::Chunk& chunk);

  // False at the end. A game that a fault interrupts is dropped.
  bool Next(std::vector<lczero::TrainingRecord>& game);
  const absl::Status& status() const { return records_.status(); }

 private:
  lczero::RecordReader records_;
  lczero::TrainingRecord next_;
  bool has_next_;
};

// A number in [0, 1) that follows from the game itself, whatever file it is in.
double LotOf(const std::vector<lczero::TrainingRecord>& game);

}  // namespace salvo
