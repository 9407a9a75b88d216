// Declared options as the text of --help and of the manual.
#pragma once

#include <set>
#include <string>

#include "options/option_set.h"

// Both give the values now in force as the defaults.
namespace salvo {

std::string FlagHelp(const OptionSet& options);

// A Markdown table. It leaves out the rows that are among those `seen`, and adds the others to
// them.
std::string OptionTable(const OptionSet& options, std::set<std::string>& seen);

}  // namespace salvo
