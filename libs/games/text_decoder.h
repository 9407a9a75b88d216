// Converts text to UTF-8 from the encoding that the user names, with iconv. It never guesses.
#pragma once

#include <iconv.h>

#include <streambuf>
#include <string>

#include "absl/strings/string_view.h"

namespace games {

// With an empty name for the encoding, the bytes pass as they are. So do those that are not valid
// in the encoding.
class TextDecoder : public std::streambuf {
 public:
  explicit TextDecoder(const std::string& encoding);
  TextDecoder(const TextDecoder&) = delete;
  TextDecoder& operator=(const TextDecoder&) = delete;
  ~TextDecoder() override;

  // Whether iconv knows the encoding.
  bool converts() const;
  // Starts on another text, and returns its first few thousand bytes, without taking them.
  absl::string_view Begin(std::streambuf& source);
  // Of all the texts so far.
  int64_t bytes_given() const { return bytes_given_; }

 private:
  int_type underflow() override;

  iconv_t converter_;
  std::streambuf* source_ = nullptr;
  std::string raw_;  // Between blocks, the start of a character whose end is in the next.
  std::string text_;
  int64_t bytes_given_ = 0;
};

bool IsUtf8(absl::string_view text);

}  // namespace games
