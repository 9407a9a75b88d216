#include "chess/epd.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "chess/fen.h"
#include "chess/text_lines.h"

namespace chess {
namespace {

// Takes a word or a quoted string off the text. Empty at a semicolon or the end.
std::string TakeEpdWord(absl::string_view& text) {
  text = absl::StripLeadingAsciiWhitespace(text);
  const bool quoted = absl::ConsumePrefix(&text, "\"");
  std::string word(text.substr(0, text.find_first_of(quoted ? "\"" : " \t\v\f;")));
  text.remove_prefix(word.size());
  if (quoted) absl::ConsumePrefix(&text, "\"");
  return word;
}

absl::StatusOr<EpdRecord> ParseEpdLine(absl::string_view text) {
  std::string fen;
  for (int field = 0; field < 6; ++field) {
    absl::string_view rest = text;
    const std::string word = TakeEpdWord(rest);
    if (field >= 4 && !std::ranges::all_of(word, absl::ascii_isdigit)) break;
    fen += word + " ";
    text = rest;
  }
  const absl::StatusOr<ParsedFen> parsed = ParseFenOfEitherKind(fen);
  if (!parsed.ok()) return parsed.status();
  EpdRecord record{0, parsed->position, {}};
  for (; !text.empty(); absl::ConsumePrefix(&text, ";")) {
    const std::string opcode = absl::AsciiStrToLower(TakeEpdWord(text));
    if (opcode.empty()) continue;
    std::vector<std::string>& operands = record.operations[opcode];
    while (!(text = absl::StripLeadingAsciiWhitespace(text)).empty() && text[0] != ';') {
      operands.push_back(TakeEpdWord(text));
    }
  }
  return record;
}

}  // namespace

std::string EpdRecord::Name() const {
  const auto id = operations.find("id");
  if (id == operations.end() || id->second.empty()) return absl::StrCat("line ", line);
  return absl::StrJoin(id->second, " ");
}

absl::StatusOr<std::vector<EpdRecord>> ReadEpd(std::istream& in) {
  std::vector<EpdRecord> records;
  std::string line;
  for (int number = 1; ReadLine(in, line, kMaxEpdLineBytes); ++number) {
    const auto fault = [&](absl::string_view cause) {
      return absl::InvalidArgumentError(absl::StrCat("line ", number, ": ", cause));
    };
    if (line.size() > kMaxEpdLineBytes) return fault("it is over 64 KiB long");
    if (!MakePlainText(line)) return fault("it is not UTF-8 text");
    const absl::string_view text = absl::StripAsciiWhitespace(line);
    if (text.empty() || text[0] == '#' || text[0] == ';' || absl::StartsWith(text, "//")) continue;
    if (records.empty() && std::ranges::count(text, '/') < 4) continue;
    absl::StatusOr<EpdRecord> record = ParseEpdLine(text);
    if (!record.ok()) return fault(record.status().message());
    record->line = number;
    records.push_back(*std::move(record));
  }
  return records;
}

}  // namespace chess
