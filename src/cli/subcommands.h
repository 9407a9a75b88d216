// The commands of the program, and what they share.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "absl/status/status.h"
#include "options/option_set.h"

namespace salvo {

// The command line of one subcommand.
struct Invocation {
  // Sets the options from the flags. Returns what the subcommand should return instead of running,
  // if the help has been printed or there was an error. It is one if the standard output or error
  // is redirected to an input.
  std::optional<absl::Status> Parse(const OptionSet& options,
                                    std::vector<std::string>* operands = nullptr) const;
  Invocation With(std::vector<std::string> other_flags) const {
    return {usage, std::move(other_flags), documented};
  }

  std::string usage;
  std::vector<std::string> flags;
  // If set, the options are printed as a table of the manual instead. The rows in the set have been
  // printed before, and are left out.
  std::set<std::string>* documented = nullptr;
};

// Diagnostics go to the standard error, and only results to the standard output.
void PrintNotice(const std::string& text);
void PrintResult(const std::string& line);

absl::Status RunUci(const Invocation& invocation);
absl::Status RunAnalyse(const Invocation& invocation);
absl::Status RunSelfPlay(const Invocation& invocation);
absl::Status RunData(const Invocation& invocation);
absl::Status RunTrain(const Invocation& invocation);
absl::Status RunEvaluate(const Invocation& invocation);
absl::Status RunLoop(const Invocation& invocation);
absl::Status RunCompare(const Invocation& invocation);
absl::Status RunBenchmark(const Invocation& invocation);
absl::Status RunBench(const Invocation& invocation);
absl::Status RunBackendBench(const Invocation& invocation);
absl::Status RunSelfTest(const Invocation& invocation);
absl::Status RunDescribeNet(const Invocation& invocation);
absl::Status RunLeelaToOnnx(const Invocation& invocation);
absl::Status RunOnnxToLeela(const Invocation& invocation);

}  // namespace salvo
