// The results of the reference benchmark on one machine, as JSON and as a table.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace salvo {

struct BenchmarkRecord {
  struct Result {
    // Of a million games for inference, or of a training run.
    double hours() const;

    std::string task;  // "inference" or "training".
    std::string network;
    std::string backend;
    std::string precision;
    double rate = 0;  // Positions a second.
    int batch = 0;
    std::string device;
  };

  std::string name;
  std::map<std::string, std::string> hardware;
  double price_per_hour = 0;
  std::vector<Result> results;
};

std::string ToJson(const BenchmarkRecord& record);
// The errors name the file, which also names the record.
absl::StatusOr<BenchmarkRecord> ReadBenchmarkRecord(const std::string& path);

// Markdown, with a column for each record.
std::string SideBySide(std::span<const BenchmarkRecord> records);

}  // namespace salvo
