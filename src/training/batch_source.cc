#include "training/batch_source.h"

#include <algorithm>
#include <numeric>

#include "base/hash.h"
#include "base/parallel.h"
#include "base/status_macros.h"
#include "system/machine.h"
#include "training/examples.h"

namespace salvo {

BatchSource::BatchSource(std::vector<lczero::Chunk> chunks, const InputOptions& options,
                         const InputFormat& format, BatchShape batch, uint64_t seed,
                         Notifier notify)
    : chunks_(std::move(chunks)),
      options_(options),
      format_(format),
      batch_(batch),
      seed_(seed),
      notify_(std::move(notify)),
      order_(chunks_.size()) {
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::shuffle(order_, std::mt19937_64(seed));
  for (size_t i = batch.first_own_group; std::ssize(streams_) < batch.own_groups; ++i) {
    Stream& stream = streams_.emplace_back();
    stream.random.seed(Mix(seed) + i);
    stream.turn = i;
  }
}

absl::StatusOr<std::vector<Example>> BatchSource::Next() {
  absl::StatusOr<std::vector<Example>> batch = ahead_.valid() ? ahead_.get() : MakeBatch();
  if (batch.ok()) ahead_ = std::async(std::launch::async, &BatchSource::MakeBatch, this);
  return batch;
}

std::vector<Example> BatchSource::ValidationSet(size_t count) {
  std::vector<Example> set;
  std::vector<Example> game;
  for (size_t chunk = 0;
       options_.validation_share > 0 && chunk < chunks_.size() && set.size() < count; ++chunk) {
    // A fixed order keeps the set the same when a run resumes, and this one spreads it over the
    // files.
    const size_t index = chunk * 2'147'483'647 % chunks_.size();
    GameReader reader(chunks_[index]);
    while (set.size() < count && NextGame(reader, index, /*held_out=*/true, game))
      set.insert(set.end(), game.begin(), game.end());
  }
  set.resize(std::min(set.size(), count));
  return set;
}

int BatchSource::skipped() const {
  const std::lock_guard lock(mutex_);
  return static_cast<int>(damaged_.size());
}

absl::StatusOr<std::vector<Example>> BatchSource::MakeBatch() {
  std::vector<Example> examples(batch_.own_positions());
  std::atomic<size_t> next_stream = 0;
  const int readers =
      options_.readers > 0 ? options_.readers : std::clamp(AvailableCores() / 2, 1, 8);
  RETURN_IF_ERROR(InParallel(std::min(readers, batch_.own_groups), [&](int /*reader*/) {
    for (size_t stream = 0; (stream = next_stream++) < streams_.size();) {
      for (Example& example : std::span(examples).subspan(stream * batch_.group, batch_.group))
        RETURN_IF_ERROR(Draw(streams_[stream], example));
    }
    return absl::OkStatus();
  }));
  return examples;
}

absl::Status BatchSource::Draw(Stream& stream, Example& example) {
  const size_t wanted = std::max(options_.shuffle_size / batch_.groups, 1);
  // Once the streams have been through all the data, a larger pool would only hold copies.
  const auto grows = [&] {
    return stream.pool.size() < wanted &&
           (stream.chunks_begun <= 1 + chunks_.size() / batch_.groups || stream.pool.empty());
  };
  const auto take = [&] {
    const Example next = stream.game.back();
    stream.game.pop_back();
    return next;
  };
  for (; grows(); stream.pool.push_back(take())) RETURN_IF_ERROR(ReadGame(stream));
  RETURN_IF_ERROR(ReadGame(stream));
  example = std::exchange(stream.pool[stream.random() % stream.pool.size()], take());
  if (options_.mirror && !format_.canonical && stream.random() % 2 == 0) Mirror(example);
  return absl::OkStatus();
}

// Unless some of the last one is left.
absl::Status BatchSource::ReadGame(Stream& stream) {
  while (stream.game.empty()) {
    if (stopping_) return absl::CancelledError();
    if (stream.reader && NextGame(*stream.reader, stream.chunk, /*held_out=*/false, stream.game)) {
      stream.chunk_was_useful = stream.chunk_was_useful || !stream.game.empty();
      continue;
    }
    if (const std::lock_guard lock(mutex_); stream.reader && !stream.chunk_was_useful) {
      useless_.insert(stream.chunk);
      if (useless_.size() == chunks_.size()) {
        return absl::InvalidArgumentError("the data has no usable game outside the validation set");
      }
    }
    stream.chunk = ChunkAt(std::exchange(stream.turn, stream.turn + batch_.groups));
    stream.chunk_was_useful = false;
    ++stream.chunks_begun;
    stream.reader.emplace(chunks_[stream.chunk]);
  }
  return absl::OkStatus();
}

// Each epoch walks the shuffled chunks from another start, with another stride.
size_t BatchSource::ChunkAt(size_t turn) const {
  const size_t count = chunks_.size();
  const uint64_t epoch = Mix(seed_ + turn / count);
  size_t stride = (epoch >> 32) % count;
  while (std::gcd(stride, count) != 1) ++stride;
  return order_[(epoch % count + turn % count * stride) % count];
}

bool BatchSource::NextGame(GameReader& reader, size_t chunk, bool held_out,
                           std::vector<Example>& examples) {
  examples.clear();
  std::vector<lczero::TrainingRecord> game;
  game.reserve(256);
  if (!reader.Next(game)) {
    if (!reader.status().ok()) Skip(chunk, reader.status());
    return false;
  }
  if ((LotOf(game) < options_.validation_share) != held_out) return true;
  for (const lczero::TrainingRecord& record : game) {
    if (record.flags & lczero::TrainingRecord::kDeleted) continue;
    if (const absl::Status status =
            ToExample(record, format_, options_.q_ratio, examples.emplace_back());
        !status.ok()) {
      Skip(chunk, status);
      examples.clear();
      return false;
    }
  }
  return true;
}

void BatchSource::Skip(size_t chunk, const absl::Status& cause) {
  const std::lock_guard lock(mutex_);
  if (damaged_.insert(chunk).second)
    notify_(absl::StrCat("Skipping ", chunks_[chunk].name(), ": ", cause.message()));
}

}  // namespace salvo
