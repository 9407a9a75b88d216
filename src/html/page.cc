#include "html/page.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace salvo::html {
namespace {

constexpr const char* kStyle = R"(
:root { color-scheme: light dark; --line: #8885; --s0: #2f7ed8; --s1: #e8710a; --s2: #2e9e5b; }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 1200px; margin: 0 auto; padding: 16px; }
h1 { font-size: 22px; }
table { border-collapse: collapse; margin: 12px 0; font-variant-numeric: tabular-nums; }
th, td { padding: 2px 18px 2px 0; text-align: left; vertical-align: top; }
.figures th, .figures td { text-align: right; border-bottom: 1px solid var(--line); }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(320px, 1fr)); gap: 16px; }
figure { margin: 0; }
figcaption b { display: block; }
figcaption span { margin-right: 12px; }
figure text { font-size: 11px; fill: currentColor; }
figure line { stroke: var(--line); }
figure polyline { fill: none; stroke-width: 1.5; }
)";

std::string Cell(const char* tag, const std::string& text) {
  return absl::StrCat("<", tag, ">", Escape(text), "</", tag, ">");
}

}  // namespace

std::string Escape(absl::string_view text) {
  return absl::StrReplaceAll(
      text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

std::string Page(const std::string& title, const std::string& body) {
  return absl::StrCat(
      "<!doctype html>\n<html lang=en><meta charset=utf-8>\n"
      "<meta name=viewport content='width=device-width, initial-scale=1'>\n",
      Cell("title", title), "\n<style>", kStyle, "</style>\n", Cell("h1", title), "\n", body,
      "\n</html>\n");
}

std::string Facts(const Rows& rows) {
  std::string text = "<table>";
  for (const auto& row : rows)
    absl::StrAppend(&text, "<tr>", Cell("th", row[0]), Cell("td", row[1]), "</tr>\n");
  return text + "</table>";
}

std::string Table(const Rows& rows) {
  std::string text = "<table class=figures>";
  for (const auto& row : rows) {
    text += "<tr>";
    for (const std::string& cell : row) text += Cell(&row == rows.data() ? "th" : "td", cell);
    text += "</tr>\n";
  }
  return text + "</table>";
}

}  // namespace salvo::html
