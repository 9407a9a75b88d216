#include "html/page.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

extern const char kPageStyle[];  // page.css

namespace salvo::html {
namespace {

std::string Cell(const char* tag, const std::string& text) {
  return absl::StrCat("<", tag, ">", Escape(text), "</", tag, ">");
}

}  // namespace

std::string Escape(absl::string_view text) {
  return absl::StrReplaceAll(
      text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

std::string PageStart(const std::string& title) {
  return absl::StrCat(
      "<!doctype html>\n<html lang=en><meta charset=utf-8>\n"
      "<meta name=viewport content='width=device-width, initial-scale=1'>\n",
      Cell("title", title), "\n<style>\n", kPageStyle, "</style>\n", Cell("h1", title), "\n");
}

std::string Page(const std::string& title, const std::string& body) {
  return PageStart(title) + body + kPageEnd;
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
