// Parts of web pages that need no other file. Every argument but `body` is text, and stays text.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"

namespace salvo::html {

std::string Escape(absl::string_view text);

std::string Page(const std::string& title, const std::string& body);
// The same around a body that is written piece by piece.
std::string PageStart(const std::string& title);
inline constexpr const char* kPageEnd = "\n</html>\n";

using Rows = std::vector<std::vector<std::string>>;
// A label and its value in each row.
std::string Facts(const Rows& rows);
// The first row is the heading.
std::string Table(const Rows& rows);

struct Series {
  std::string label;
  std::vector<std::pair<double, double>> points;
};

// Nothing if no series has a point. Charts line up within <div class=charts>.
std::string LineChart(const std::string& title, const std::string& x_label,
                      std::vector<Series> series);

}  // namespace salvo::html
