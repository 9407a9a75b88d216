#include "games/converter.h"

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

namespace games {
namespace {

constexpr UINT kUtf16 = 1200;

// From iconv's name for it. 0 if it has none.
UINT CodePageOf(const std::string& encoding) {
  const std::string plain =
      absl::StrReplaceAll(absl::AsciiStrToLower(encoding), {{"-", ""}, {"_", ""}});
  constexpr std::pair<const char*, UINT> kNames[] = {
      {"utf8", CP_UTF8}, {"utf16", kUtf16}, {"utf16le", kUtf16}, {"latin1", 28591},
      {"latin2", 28592}, {"latin9", 28605}, {"koi8r", 20866},    {"shiftjis", 932},
      {"gbk", 936},      {"euckr", 949},    {"big5", 950},       {"macintosh", 10000}};
  for (const auto& [name, page] : kNames) {
    if (plain == name) return page;
  }
  for (const auto& [prefix, first] : {std::pair("cp", 0U), {"windows", 0U}, {"iso8859", 28590U}}) {
    absl::string_view rest = plain;
    UINT number = 0;
    if (absl::ConsumePrefix(&rest, prefix) && absl::SimpleAtoi(rest, &number))
      return first + number;
  }
  return 0;
}

std::wstring TakeUtf16(std::string& raw, bool is_last) {
  std::wstring wide(raw.size() / 2, L'\0');
  std::memcpy(wide.data(), raw.data(), 2 * wide.size());
  if (!is_last && !wide.empty() && IS_HIGH_SURROGATE(wide.back())) wide.pop_back();
  raw.erase(0, 2 * wide.size());
  return wide;
}

std::wstring TakeCodePage(UINT page, std::string& raw, bool is_last) {
  // These are never part of a longer character. With neither, there is no text to spoil.
  const size_t space = raw.find_last_of(" \n");
  const int count =
      static_cast<int>(is_last || space == std::string::npos ? raw.size() : space + 1);
  std::wstring wide(count, L'\0');
  wide.resize(MultiByteToWideChar(page, 0, raw.data(), count, wide.data(), count));
  raw.erase(0, count);
  return wide;
}

}  // namespace

Converter NewConverter(const std::string& encoding) {
  const UINT page = CodePageOf(encoding);
  if (page != kUtf16 && (page == 0 || !IsValidCodePage(page))) return nullptr;
  return [page](std::string& raw, bool is_last) {
    const std::wstring wide =
        page == kUtf16 ? TakeUtf16(raw, is_last) : TakeCodePage(page, raw, is_last);
    const int count = static_cast<int>(wide.size());
    std::string text(3 * wide.size(), '\0');
    text.resize(WideCharToMultiByte(CP_UTF8, 0, wide.data(), count, text.data(), 3 * count, nullptr,
                                    nullptr));
    return text;
  };
}

}  // namespace games
