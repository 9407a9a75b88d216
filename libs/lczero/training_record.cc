#include "lczero/training_record.h"

#include <cmath>

#include "absl/strings/str_cat.h"

namespace lczero {
namespace {

constexpr uint32_t kOldestRecord = 3;
constexpr std::array<size_t, 5> kRecordBytes{8276, 8292, 8308, 8356, 8396};

// NaN fails each comparison.
bool HasSoundNumbers(const TrainingRecord& record) {
  constexpr float kOne = 1.001f;
  int faults = 0;
  for (const float share : record.probabilities) faults |= std::abs(share) <= kOne ? 0 : 1;
  for (const float value : {record.result_q, record.result_d, record.best_q, record.best_d}) {
    faults |= std::abs(value) <= kOne ? 0 : 1;
  }
  return faults == 0 && std::abs(record.plies_left) < 1e6f;
}

}  // namespace

int OutcomeForWhite(const TrainingRecord& record) {
  const bool black = record.input_format < 3 ? record.side_or_en_passant
                                             : record.flags & TrainingRecord::kBlackToMove;
  return static_cast<int>(std::lround(black ? -record.result_q : record.result_q));
}

std::optional<TrainingRecord> LastRecordOf(const std::string& path) {
  RecordReader reader(path);
  TrainingRecord record;
  while (reader.Next(record)) continue;
  return reader.status().ok() ? std::optional(record) : std::nullopt;
}

std::string ToChunk(std::span<const TrainingRecord> records) {
  std::string bytes;
  for (const TrainingRecord& record : records) {
    bytes.append(reinterpret_cast<const char*>(&record), TrainingRecord::kBytes);
  }
  return Gzip(bytes, /*level=*/3);
}

bool RecordReader::Next(TrainingRecord& record) {
  if (!status_.ok()) return false;
  if (in_.sgetc() == EOF) return records_ == 0 && Fail("it is empty");
  ++records_;
  char* const bytes = reinterpret_cast<char*>(&record);
  const auto read = [&](char* to, size_t count) {
    return in_.sgetn(to, static_cast<std::streamsize>(count)) ==
           static_cast<std::streamsize>(count);
  };
  if (!read(bytes, 4) || record.version - kOldestRecord >= kRecordBytes.size()) {
    return Fail(absl::StrCat("record ", records_, " is not lc0 training data of version 3 to 7"));
  }
  // Before version 5 there was one input format, and no field for it.
  const size_t start = record.version < 5 ? 8 : 4;
  const size_t end = start + kRecordBytes[record.version - kOldestRecord] - 4;
  const size_t kept = std::min(end, TrainingRecord::kBytes);
  std::array<char, 40> skipped{};
  if (!read(bytes + start, kept - start) || !read(skipped.data(), end - kept)) {
    return Fail(absl::StrCat("record ", records_, " is incomplete"));
  }
  std::fill(bytes + kept, bytes + TrainingRecord::kBytes, 0);
  if (record.version < 5) {
    record.input_format = 1;
    record.flags = 0;
  }
  if (record.version < 6) {
    record.flags &= TrainingRecord::kBlackToMove | 7;
    record.result_q = record.old_result;
    record.result_d = record.old_result == 0 ? 1 : 0;
    record.network = {NAN, NAN, NAN};
  }
  return HasSoundNumbers(record) ||
         Fail(absl::StrCat("record ", records_, " holds a probability or result out of range"));
}

bool RecordReader::Fail(const std::string& cause) {
  status_ = absl::DataLossError(cause);
  return false;
}

}  // namespace lczero
