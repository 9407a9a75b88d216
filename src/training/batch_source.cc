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
  for (size_t i = batch.first_own_group; std::ssize(lanes_) < batch.own_groups; ++i) {
    Lane& lane = lanes_.emplace_back();
    lane.random.seed(Mix(seed) + i);
    lane.turn = i;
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
  std::atomic<size_t> next_lane = 0;
  const int readers =
      options_.readers > 0 ? options_.readers : std::clamp(AvailableCores() / 2, 1, 8);
  RETURN_IF_ERROR(InParallel(std::min(readers, batch_.own_groups), [&](int /*reader*/) {
    for (size_t lane = 0; (lane = next_lane++) < lanes_.size();) {
      for (Example& example : std::span(examples).subspan(lane * batch_.group, batch_.group))
        RETURN_IF_ERROR(Draw(lanes_[lane], example));
    }
    return absl::OkStatus();
  }));
  return examples;
}

absl::Status BatchSource::Draw(Lane& lane, Example& example) {
  const size_t wanted = std::max(options_.shuffle_size / batch_.groups, 1);
  // Once the lanes have been through all the data, a larger pool would only hold copies.
  const auto grows = [&] {
    return lane.pool.size() < wanted &&
           (lane.chunks_begun <= 1 + chunks_.size() / batch_.groups || lane.pool.empty());
  };
  const auto take = [&] {
    const Example next = lane.game.back();
    lane.game.pop_back();
    return next;
  };
  for (; grows(); lane.pool.push_back(take())) RETURN_IF_ERROR(ReadGame(lane));
  RETURN_IF_ERROR(ReadGame(lane));
  example = std::exchange(lane.pool[lane.random() % lane.pool.size()], take());
  if (options_.mirror && !format_.canonical && lane.random() % 2 == 0) Mirror(example);
  return absl::OkStatus();
}

// Unless some of the last one is left.
absl::Status BatchSource::ReadGame(Lane& lane) {
  while (lane.game.empty()) {
    if (stopping_) return absl::CancelledError();
    if (lane.reader && NextGame(*lane.reader, lane.chunk, /*held_out=*/false, lane.game)) {
      lane.chunk_was_useful = lane.chunk_was_useful || !lane.game.empty();
      continue;
    }
    if (const std::lock_guard lock(mutex_); lane.reader && !lane.chunk_was_useful) {
      useless_.insert(lane.chunk);
      if (useless_.size() == chunks_.size()) {
        return absl::InvalidArgumentError("the data has no usable game outside the validation set");
      }
    }
    lane.chunk = ChunkAt(std::exchange(lane.turn, lane.turn + batch_.groups));
    lane.chunk_was_useful = false;
    ++lane.chunks_begun;
    lane.reader.emplace(chunks_[lane.chunk]);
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
