#include "options/option_help.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"

namespace salvo {
namespace {

std::string Wrapped(const std::string& text) {
  constexpr size_t kWidth = 92;
  std::string wrapped;
  size_t column = kWidth;
  for (const absl::string_view word : absl::StrSplit(text, ' ')) {
    const bool breaks = column + word.size() >= kWidth;
    absl::StrAppend(&wrapped, breaks ? "\n      " : " ", word);
    column = (breaks ? 0 : column + 1) + word.size();
  }
  return wrapped;
}

std::string UsageOf(const Option& option) {
  const Option::Names& names = option.names;
  if (names.flag.empty()) return "";
  const std::string usage =
      option.is_switch() ? "--[no-]" + names.flag : "--" + names.flag + "=VALUE";
  return names.short_flag ? absl::StrFormat("-%c, %s", names.short_flag, usage) : usage;
}

std::string MeaningOf(const Option& option) {
  return option.is_switch() || option.expects.empty()
             ? option.help
             : absl::StrCat(option.help, " Takes ", option.expects, ".");
}

std::string AsCode(const std::string& text) { return text.empty() ? "" : "`" + text + "`"; }

}  // namespace

std::string FlagHelp(const OptionSet& options) {
  std::string text;
  std::vector<std::string> ignored;
  for (const Option& option : options.all()) {
    const std::string& uci_name = option.names.uci_name;
    if (option.names.flag.empty()) continue;
    if (option.ignored) {
      ignored.push_back("--" + option.names.flag);
      continue;
    }
    absl::StrAppend(&text, "  ",
                    uci_name.empty() ? UsageOf(option)
                                     : absl::StrFormat("%-36s UCI: %s", UsageOf(option), uci_name),
                    Wrapped(MeaningOf(option) +
                            (option.get().empty() ? "" : " Default: " + option.get() + ".")),
                    "\n");
  }
  if (!ignored.empty())
    absl::StrAppend(
        &text, "  lc0's flags that have no effect:", Wrapped(absl::StrJoin(ignored, " ")), "\n");
  return text;
}

std::string OptionTable(const OptionSet& options, std::set<std::string>& seen) {
  std::string text = "| Flag | UCI name | Default | Meaning |\n|---|---|---|---|\n";
  for (const Option& option : options.all()) {
    const std::string row =
        absl::StrFormat("| %s | %s | %s | %s |\n", AsCode(UsageOf(option)),
                        AsCode(option.names.uci_name), AsCode(option.get ? option.get() : ""),
                        absl::StrReplaceAll(MeaningOf(option), {{"<", "\\<"}}));
    if (seen.insert(row).second) text += row;
  }
  return text;
}

}  // namespace salvo
