// Reads lines of text as any system or editor saves them.
#pragma once

#include <istream>
#include <string>

#include "absl/strings/str_replace.h"

namespace chess {

// Takes any of the three line endings. Stops one byte past the limit, in the middle of the line.
inline bool ReadLine(std::istream& in, std::string& line, size_t limit) {
  line.clear();
  std::streambuf& bytes = *in.rdbuf();
  for (int byte = 0; line.size() <= limit && (byte = bytes.sbumpc()) != EOF;) {
    if (byte == '\r' && bytes.sgetc() == '\n') continue;
    if (byte == '\n' || byte == '\r') return true;
    line += static_cast<char>(byte);
  }
  return !line.empty();
}

// Removes what editors and web pages leave unseen: byte-order marks, which joined files have in the
// middle, no-break spaces, and the Ctrl-Z that ends the oldest files. False if the line has a NUL,
// as UTF-16 and binary files do.
inline bool MakePlainText(std::string& line) {
  absl::StrReplaceAll({{"\xef\xbb\xbf", ""}, {"\xc2\xa0", " "}, {"\x1a", ""}}, &line);
  return line.find('\0') == std::string::npos;
}

}  // namespace chess
