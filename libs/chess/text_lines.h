#pragma once

#include <istream>
#include <string>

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

}  // namespace chess
