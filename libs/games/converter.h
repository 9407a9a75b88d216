// The system's conversion of text to UTF-8: iconv, or Windows' code pages.
#pragma once

#include <functional>
#include <string>

namespace games {

// Converts one text, piece by piece. It takes whole characters off the front of `raw`, and leaves
// the rest for the next call unless this is the last.
using Converter = std::function<std::string(std::string& raw, bool is_last)>;

// Empty if the system does not know the encoding.
Converter NewConverter(const std::string& encoding);

}  // namespace games
