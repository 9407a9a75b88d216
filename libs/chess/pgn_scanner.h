// Cuts PGN text into tokens, for finding where games end and for parsing them. It knows no chess.
// Whatever is broken becomes one token that ends before the next game's tags.
#pragma once

#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace chess {

struct PgnToken {
  enum Kind {
    kTag,
    kBadTag,
    kComment,
    kUnclosedComment,
    kOpenVariation,
    kCloseVariation,
    kWhiteNumber,  // "12."
    kBlackNumber,  // "12..." or "12. ..."
    kWord,         // A move, a glyph, a result or anything else.
    kNulBytes,
  };

  bool is_number() const { return kind == kWhiteNumber || kind == kBlackNumber; }

  Kind kind;
  // A tag's name, what a comment says, a number's digits, or the word.
  absl::string_view text;
  absl::string_view value = {};  // A tag's, with its escapes.
  absl::string_view gap = {};    // The white space before it.
};

class PgnScanner {
 public:
  // Lines end in '\n'. The tokens point into the text.
  explicit PgnScanner(absl::string_view text) : text_(text), rest_(text) {}

  std::optional<PgnToken> Next();
  // Where the last token ended.
  size_t offset() const { return text_.size() - rest_.size(); }

 private:
  absl::string_view Take(size_t length);
  PgnToken TakeToken();
  PgnToken TakeTag();
  PgnToken TakeComment();
  PgnToken TakeNumber(size_t digits);

  absl::string_view text_;
  absl::string_view rest_;
};

// How much of the text comes before the first tag.
size_t LengthBeforeTag(absl::string_view text);

// Spells figurines, dashes, halves and the like as plain PGN does.
std::string PlainWord(absl::string_view word);

// "1-0", "0-1", "1/2-1/2" or "*" if the word is a way to write one of them, and otherwise empty.
std::string ResultIn(absl::string_view word);

}  // namespace chess
