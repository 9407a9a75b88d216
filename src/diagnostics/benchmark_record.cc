#include "diagnostics/benchmark_record.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "lczero/gzip_file.h"

namespace salvo {
namespace {

// Two typical jobs turn a rate into hours and money.
constexpr double kPositionsInGames = 1e6 * 120 * 800;
constexpr double kPositionsInTraining = 1e5 * 4096;
constexpr const char* kJobs =
    "A million games are 120 plies of 800 evaluations each; a training run is 100,000 steps of "
    "4,096 positions.";

absl::StatusOr<BenchmarkRecord> ParseBenchmarkRecord(const std::string& path) {
  constexpr size_t kMaxBytes = 1 << 20;
  ASSIGN_OR_RETURN(const std::string text, lczero::ReadInflated(path, kMaxBytes + 1));
  if (text.size() > kMaxBytes) return absl::InvalidArgumentError("it is over 1 MiB long");
  try {
    const auto json = nlohmann::json::parse(text);
    if (json.at("format") != "salvo-benchmark" || json.at("version") != 1)
      return absl::InvalidArgumentError("it is not a benchmark of version 1");
    BenchmarkRecord record{path, json.at("hardware"), json.value("price_per_hour", 0.0), {}};
    for (const auto& row : json.at("results")) {
      record.results.push_back({row.at("task"), row.at("network"), row.at("backend"),
                                row.at("precision"), row.at("positions_per_second"),
                                row.at("batch"), row.at("device")});
      if (record.results.back().rate <= 0)
        return absl::InvalidArgumentError("a rate is not positive");
    }
    return record;
  } catch (const nlohmann::json::exception& error) {
    return absl::InvalidArgumentError(
        absl::StrCat("it is not the output of --json: ", error.what()));
  }
}

// In Markdown. The first row is the heading.
std::string TableOf(std::vector<std::vector<std::string>> rows) {
  std::vector<size_t> widths(rows[0].size());
  for (auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      std::ranges::replace_if(
          row[i], [](char c) { return c == '|' || absl::ascii_iscntrl(c); }, ' ');
      widths[i] = std::max(widths[i], row[i].size());
    }
  }
  auto& rule = *rows.emplace(rows.begin() + 1);
  for (const size_t width : widths) rule.emplace_back(width, '-');
  std::string text;
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i)
      absl::StrAppendFormat(&text, "| %-*s ", static_cast<int>(widths[i]), row[i]);
    text += "|\n";
  }
  return text;
}

}  // namespace

double BenchmarkRecord::Result::hours() const {
  return (task == "inference" ? kPositionsInGames : kPositionsInTraining) / rate / 3600;
}

std::string ToJson(const BenchmarkRecord& record) {
  nlohmann::json json{{"format", "salvo-benchmark"},
                      {"version", 1},
                      {"hardware", record.hardware},
                      {"jobs", kJobs},
                      {"results", nlohmann::json::array()}};
  if (record.price_per_hour > 0) json["price_per_hour"] = record.price_per_hour;
  for (const BenchmarkRecord::Result& result : record.results) {
    nlohmann::json row{{"task", result.task},
                       {"network", result.network},
                       {"backend", result.backend},
                       {"precision", result.precision},
                       {"positions_per_second", result.rate},
                       {"batch", result.batch},
                       {"device", result.device},
                       {"hours", result.hours()}};
    if (record.price_per_hour > 0) row["cost"] = result.hours() * record.price_per_hour;
    json["results"].push_back(row);
  }
  return json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

absl::StatusOr<BenchmarkRecord> ReadBenchmarkRecord(const std::string& path) {
  absl::StatusOr<BenchmarkRecord> record = ParseBenchmarkRecord(path);
  if (record.ok()) return record;
  return absl::InvalidArgumentError(
      absl::StrCat("cannot read '", path, "': ", record.status().message()));
}

std::string SideBySide(std::span<const BenchmarkRecord> records) {
  std::vector<std::vector<std::string>> rows;
  std::map<std::string, size_t> places;
  const auto cell = [&](const std::string& label, size_t record) -> std::string& {
    const auto [place, is_new] = places.emplace(label, rows.size());
    if (is_new) rows.emplace_back(records.size() + 1).front() = label;
    return rows[place->second][record + 1];
  };
  bool priced = false;
  for (size_t i = 0; i < records.size(); ++i) {
    cell("Positions a second", i) = records[i].name;
    for (const auto& [part, text] : records[i].hardware) cell(part, i) = text;
  }
  std::map<std::string, double> first_rates;
  for (size_t i = 0; i < records.size(); ++i) {
    for (const BenchmarkRecord::Result& result : records[i].results) {
      const std::string label = absl::StrCat(result.task, " ", result.network, ", ", result.backend,
                                             " ", result.precision);
      std::string& text = cell(label, i) =
          absl::StrFormat("%.*f", result.rate < 100 ? 1 : 0, result.rate);
      if (!first_rates.emplace(label, result.rate).second)
        absl::StrAppendFormat(&text, " (%.2fx)", result.rate / first_rates[label]);
      if (records[i].price_per_hour == 0) continue;
      absl::StrAppendFormat(&text, ", %.1f h for %.2f", result.hours(),
                            result.hours() * records[i].price_per_hour);
      priced = true;
    }
  }
  return TableOf(rows) +
         (priced ? absl::StrCat("\nTimes and costs are of a million games, or of a training run. ",
                                kJobs, "\n")
                 : "");
}

}  // namespace salvo
