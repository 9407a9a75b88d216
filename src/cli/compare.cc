// salvo compare: benchmark records side by side.
#include <iostream>

#include "base/status_macros.h"
#include "cli/subcommands.h"
#include "diagnostics/benchmark_record.h"

namespace salvo {

absl::Status RunCompare(const Invocation& invocation) {
  std::vector<std::string> paths;
  if (const auto exit = invocation.Parse(OptionSet(), &paths)) return *exit;
  if (paths.empty())
    return absl::InvalidArgumentError(
        "name the files that salvo benchmark --json or salvo train --benchmark --json wrote");
  std::vector<BenchmarkRecord> records;
  for (const std::string& path : paths) {
    ASSIGN_OR_RETURN(records.emplace_back(), ReadBenchmarkRecord(path));
  }
  std::cout << SideBySide(records);
  return absl::OkStatus();
}

}  // namespace salvo
