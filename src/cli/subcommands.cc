#include "cli/subcommands.h"

#include <algorithm>
#include <iostream>

#include "absl/strings/ascii.h"
#include "options/option_help.h"
#include "system/files.h"

namespace salvo {

// The flags that name a file to read, in whichever command has them.
constexpr std::string_view kInputFlags[] = {"weights", "config", "suite", "openings-pgn"};

std::optional<absl::Status> Invocation::Parse(const OptionSet& options,
                                              std::vector<std::string>* operands) const {
  if (documented || std::ranges::count(flags, "--help") + std::ranges::count(flags, "-h") > 0) {
    std::cout << (documented
                      ? OptionTable(options, *documented)
                      : usage + (options.all().empty() ? "" : "\nFlags:\n") + FlagHelp(options));
    return absl::OkStatus();
  }
  if (absl::Status status = options.ParseFlags(flags, operands); !status.ok()) return status;
  std::ranges::for_each(options.TakeNotices(), PrintNotice);
  std::vector<std::string> inputs = operands ? *operands : std::vector<std::string>();
  for (const Option& option : options.all()) {
    if (std::ranges::count(kInputFlags, option.names.flag) > 0) inputs.push_back(option.get());
  }
  if (absl::Status status = CheckOutputs({}, inputs); !status.ok()) return status;
  return std::nullopt;
}

// In one piece, as threads and ranks share the stream, and with nothing that a terminal would obey.
void PrintNotice(const std::string& text) {
  std::string line = text;
  std::ranges::replace_if(line, absl::ascii_iscntrl, '?');
  std::cerr << line + "\n";
}

void PrintResult(const std::string& line) { std::cout << line << std::endl; }

}  // namespace salvo
