// lc0's training records: one for each position of a game, in gzipped files.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "lczero/gzip_file.h"

namespace lczero {

// A result, or a search's estimate of it, for the side to move.
struct Estimate {
  float q = 0;  // Win less loss.
  float d = 0;
  float m = 0;  // Plies left.
};

// One searched position, laid out as version 6 stores it.
struct TrainingRecord {
  static constexpr size_t kBytes = 8356;
  static constexpr uint8_t kProven = 1 << 3;
  static constexpr uint8_t kCutOff = 1 << 4;
  static constexpr uint8_t kAdjudicated = 1 << 5;
  static constexpr uint8_t kDeleted = 1 << 6;
  static constexpr uint8_t kBlackToMove = 1 << 7;

  uint32_t version = 6;
  uint32_t input_format = 1;
  std::array<float, 1858> probabilities{};  // Negative for illegal moves.
  std::array<uint64_t, 104> planes{};       // The top bit of each byte is file a.
  std::array<uint8_t, 4> castling{};
  uint8_t side_or_en_passant = 0;
  uint8_t clock = 0;
  uint8_t flags = 0;  // The lowest three bits are the transform.
  int8_t old_result = 0;
  float root_q = 0;
  float best_q = 0;
  float root_d = 0;
  float best_d = 0;
  float root_m = 0;
  float best_m = 0;
  float plies_left = 0;
  float result_q = 0;
  float result_d = 0;
  Estimate played;
  Estimate network;  // NaN if unknown.
  uint32_t visits = 0;
  uint16_t played_index = 0;
  uint16_t best_index = 0;
  float policy_divergence = 0;
  float reserved = 0;
};
static_assert(offsetof(TrainingRecord, reserved) + 4 == TrainingRecord::kBytes);

// 1, 0 or -1.
int OutcomeForWhite(const TrainingRecord& record);

// Nothing unless the file is a whole run of sound records.
std::optional<TrainingRecord> LastRecordOf(const std::string& path);

// The bytes of a training file.
std::string ToChunk(std::span<const TrainingRecord> records);

// Reads versions 3 to 7. A record keeps its version number, with zeros for the fields that it
// lacks.
class RecordReader {
 public:
  explicit RecordReader(const std::string& path, int64_t offset = 0) : in_(path, offset) {}

  // False at the end or at a fault.
  bool Next(TrainingRecord& record);
  // Names the cause but not the path.
  const absl::Status& status() const { return in_.status().ok() ? status_ : in_.status(); }

 private:
  bool Fail(const std::string& cause);

  InflatingBuffer in_;
  absl::Status status_;
  int64_t records_ = 0;
};

}  // namespace lczero
