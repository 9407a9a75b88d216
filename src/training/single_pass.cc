#include "training/single_pass.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "training/examples.h"

namespace salvo {

SinglePass::SinglePass(std::vector<lczero::Chunk> chunks, const Options& options, Notifier notify)
    : chunks_(std::move(chunks)),
      options_(options),
      notify_(std::move(notify)),
      random_(options.seed) {
  if (options.shuffle_size > 1) std::ranges::shuffle(chunks_, random_);
}

absl::StatusOr<bool> SinglePass::Next(Example& example, const std::stop_token& stop) {
  while (waiting_.size() < options_.shuffle_size && chunk_ < chunks_.size()) {
    if (stop.stop_requested()) return absl::CancelledError("interrupted");
    const absl::Status status = ReadGame();
    if (status.ok()) continue;
    reader_.reset();
    absl::Status named = Explained(chunks_[chunk_++].name(), status);
    if (!options_.skips_damaged) return named;
    notify_(absl::StrCat("Skipping ", named.message()));
  }
  if (waiting_.empty()) return false;
  Example& drawn = waiting_[random_() % std::min(waiting_.size(), options_.shuffle_size)];
  example = drawn;
  drawn = waiting_.front();
  waiting_.pop_front();
  return true;
}

absl::Status SinglePass::ReadGame() {
  if (!reader_) reader_.emplace(chunks_[chunk_]);
  if (!reader_->Next(game_)) {
    RETURN_IF_ERROR(reader_->status());
    reader_.reset();
    ++chunk_;
    return absl::OkStatus();
  }
  for (const lczero::TrainingRecord& record : game_) {
    if (record.flags & lczero::TrainingRecord::kDeleted) continue;
    if (!format_) format_ = InputFormat::FromNumber(static_cast<int>(record.input_format));
    if (!format_ || record.input_format != static_cast<uint32_t>(format_->number)) {
      return absl::InvalidArgumentError(
          absl::StrCat("its input format is ", record.input_format,
                       format_ ? absl::StrCat(", and that of the data before it ", format_->number)
                               : ", which is unknown"));
    }
    Example example;
    RETURN_IF_ERROR(ToExample(record, *format_, options_.q_ratio, example));
    example.planes.clock = format_->ClockValue(record.clock);
    waiting_.push_back(example);
  }
  return absl::OkStatus();
}

}  // namespace salvo
