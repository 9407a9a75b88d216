// Every position of some training files once, in a shuffled order, for readers outside the trainer.
#pragma once

#include <deque>
#include <optional>
#include <random>
#include <stop_token>
#include <vector>

#include "base/notifier.h"
#include "neural/encoding/input_format.h"
#include "neural/learning/example.h"
#include "training/game_reader.h"

namespace salvo {

class SinglePass {
 public:
  struct Options {
    size_t shuffle_size;  // In positions. With 1, they come in the order of the files.
    float q_ratio;
    uint64_t seed;
    bool skips_damaged;  // Otherwise a damaged file is an error.
  };

  SinglePass(std::vector<lczero::Chunk> chunks, const Options& options, Notifier notify);

  // False at the end. The planes are those that a network in play takes, in the input format of the
  // first record, which all must share.
  absl::StatusOr<bool> Next(Example& example, const std::stop_token& stop);

 private:
  // Adds the next game to `waiting_`, or moves on to the next chunk.
  absl::Status ReadGame();

  std::vector<lczero::Chunk> chunks_;
  Options options_;
  Notifier notify_;
  std::mt19937_64 random_;
  size_t chunk_ = 0;
  std::optional<GameReader> reader_;
  std::optional<InputFormat> format_;
  std::vector<lczero::TrainingRecord> game_;
  std::deque<Example> waiting_;  // The first `shuffle_size` are the ones to draw from.
};

}  // namespace salvo
