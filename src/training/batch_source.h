// The input of training: files of records in, shuffled batches of examples out.
#pragma once

#include <atomic>
#include <deque>
#include <future>
#include <mutex>
#include <optional>
#include <random>
#include <set>

#include "neural/backend_loader.h"
#include "neural/learning/example.h"
#include "training/game_reader.h"
#include "training/learning/batch_shape.h"

namespace salvo {

struct InputOptions {
  int shuffle_size = 1 << 17;  // In positions, over all ranks.
  float validation_share = 0.05f;
  float q_ratio = 0;
  bool mirror = false;
  int readers = 0;  // 0 for half the cores, up to 8.
};

// Shuffled batches without end, prepared in the background. The chunks are dealt, in a new order
// for each epoch, to one stream for each group of the batch. A stream shuffles on its own, so a
// batch is the same whatever the number of ranks and readers.
class BatchSource {
 public:
  BatchSource(std::vector<lczero::Chunk> chunks, const InputOptions& options,
              const InputFormat& format, BatchShape batch, uint64_t seed, Notifier notify);
  ~BatchSource() { stopping_ = true; }

  // This rank's part of the next batch.
  absl::StatusOr<std::vector<Example>> Next();
  // Up to that many, from the games that no batch draws on.
  std::vector<Example> ValidationSet(size_t count);

  // The chunks that have been named to the user as damaged.
  int skipped() const;

 private:
  struct Stream {
    std::mt19937_64 random;
    size_t turn;  // Its place in the endless order of chunks.
    size_t chunks_begun = 0;
    size_t chunk = 0;
    bool chunk_was_useful = false;
    std::optional<GameReader> reader = {};
    std::vector<Example> game = {};
    std::vector<Example> pool = {};
  };

  absl::StatusOr<std::vector<Example>> MakeBatch();
  absl::Status Draw(Stream& stream, Example& example);
  absl::Status ReadGame(Stream& stream);
  size_t ChunkAt(size_t turn) const;
  // The next game of the validation set or of the rest. False at the end of the chunk.
  bool NextGame(GameReader& reader, size_t chunk, bool held_out, std::vector<Example>& examples);
  void Skip(size_t chunk, const absl::Status& cause);

  const std::vector<lczero::Chunk> chunks_;
  const InputOptions options_;
  const InputFormat format_;
  const BatchShape batch_;
  const uint64_t seed_;
  const Notifier notify_;
  std::vector<uint32_t> order_;
  std::deque<Stream> streams_;

  mutable std::mutex mutex_;
  std::set<size_t> damaged_;
  std::set<size_t> useless_;
  std::atomic<bool> stopping_ = false;
  std::future<absl::StatusOr<std::vector<Example>>> ahead_;
};

}  // namespace salvo
