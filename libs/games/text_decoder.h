// Converts text to UTF-8 from the encoding that the user names. It never guesses.
#pragma once

#include <streambuf>
#include <string>

#include "absl/strings/string_view.h"
#include "games/converter.h"

namespace games {

// With an empty name for the encoding, the bytes pass as they are.
class TextDecoder : public std::streambuf {
 public:
  explicit TextDecoder(std::string encoding) : encoding_(std::move(encoding)) { Restart(); }

  // Whether the system knows the encoding.
  bool converts() const { return converter_ != nullptr; }
  // Starts on another text, and returns its first few thousand bytes, without taking them.
  absl::string_view Begin(std::streambuf& source);
  // Of all the texts so far.
  int64_t bytes_given() const { return bytes_given_; }

 private:
  int_type underflow() override;

  void Restart() { converter_ = encoding_.empty() ? nullptr : NewConverter(encoding_); }

  std::string encoding_;
  Converter converter_;
  std::streambuf* source_ = nullptr;
  std::string raw_;  // Between blocks, the start of a character whose end is in the next.
  std::string text_;
  int64_t bytes_given_ = 0;
};

bool IsUtf8(absl::string_view text);

}  // namespace games
