// lc0.config, a file of flags.
#pragma once

#include <istream>
#include <string>

#include "absl/status/statusor.h"
#include "options/option_set.h"

namespace salvo {

inline constexpr const char* kUsualConfigFile = "lc0.config";

// One long flag a line, with or without its dashes. The errors name the line.
absl::Status ReadConfig(std::istream& in, const OptionSet& options);

// Looks for the usual file in lc0's folders, and for any other also where it is named. Returns the
// path that it read. It is empty if there is no name, or the usual file is absent.
absl::StatusOr<std::string> ApplyConfigFile(const std::string& name, const OptionSet& options);

}  // namespace salvo
