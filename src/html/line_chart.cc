// Draws a line chart as SVG.
#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "html/page.h"

namespace salvo::html {
namespace {

// The plot's edges, in a picture of 400 by 236 that has room for the labels.
constexpr int kLeft = 52, kRight = 380, kTop = 10, kBottom = 200;
// More dots than this would run together, so then only the line is drawn.
constexpr size_t kMaxDots = 40;
// More labels than about this many would crowd an axis.
constexpr int kTicks = 5;

// The first of 1, 2, 5, 10, 20 and so on that is as large, at whatever power of ten.
double RoundedUp(double step) {
  const double power = std::pow(10, std::floor(std::log10(step)));
  for (const int factor : {1, 2, 5}) {
    if (step <= factor * power) return factor * power;
  }
  return 10 * power;
}

// Maps a range of values, widened to round numbers, to pixels.
class Axis {
 public:
  Axis(std::vector<double> values, double from, double to, double finest) : from_(from), to_(to) {
    const auto [low, high] = std::ranges::minmax(values);
    const double range = high > low ? high - low : std::abs(high);
    step_ = RoundedUp(std::max(range / kTicks, finest));
    first_ = std::floor(low / step_);
    steps_ = std::max(static_cast<int>(std::ceil(high / step_) - first_), 1);
  }

  int steps() const { return steps_; }
  double Tick(int index) const { return (first_ + index) * step_; }
  double PixelOf(double value) const {
    return std::lerp(from_, to_, (value / step_ - first_) / steps_);
  }

 private:
  double from_;
  double to_;
  double step_;
  double first_;  // The first tick, in steps from 0.
  int steps_;
};

}  // namespace

std::string LineChart(const std::string& title, const std::string& x_label,
                      std::vector<Series> series) {
  std::vector<double> xs;
  std::vector<double> ys;
  for (Series& line : series) {
    std::erase_if(line.points, [](const auto& point) { return !std::isfinite(point.second); });
    for (const auto& [x, y] : line.points) {
      xs.push_back(x);
      ys.push_back(y);
    }
  }
  if (xs.empty()) return "";
  const Axis across(xs, kLeft, kRight, /*finest=*/1);
  const Axis up(ys, kBottom, kTop, /*finest=*/1e-9);
  std::string svg;
  for (int i = 0; i <= up.steps(); ++i) {
    absl::StrAppendFormat(&svg,
                          "<line x1=%1$d x2=%2$d y1=%3$.1f y2=%3$.1f /><text x=%4$d y=%3$.1f dy=4 "
                          "text-anchor=end>%5$g</text>",
                          kLeft, kRight, up.PixelOf(up.Tick(i)), kLeft - 5, up.Tick(i));
  }
  for (int i = 0; i <= across.steps(); ++i) {
    absl::StrAppendFormat(&svg, "<text x=%.1f y=%d text-anchor=middle>%.0f</text>",
                          across.PixelOf(across.Tick(i)), kBottom + 15, across.Tick(i));
  }
  absl::StrAppendFormat(&svg, "<text x=%d y=%d text-anchor=middle>%s</text>", (kLeft + kRight) / 2,
                        kBottom + 30, Escape(x_label));
  std::string legend;
  for (size_t i = 0; i < series.size(); ++i) {
    const auto& [label, points] = series[i];
    if (points.empty()) continue;
    std::string path;
    for (const auto& [x, y] : points) {
      absl::StrAppendFormat(&path, "%.1f,%.1f ", across.PixelOf(x), up.PixelOf(y));
      if (points.size() > kMaxDots) continue;
      absl::StrAppendFormat(
          &svg,
          "<circle cx=%.1f cy=%.1f r=2.5 fill='var(--s%d)'><title>%.0f: %.4g</title></circle>",
          across.PixelOf(x), up.PixelOf(y), i, x, y);
    }
    absl::StrAppendFormat(&svg, "<polyline points='%s' stroke='var(--s%d)' />", path, i);
    absl::StrAppendFormat(&legend, "<span style='color: var(--s%d)'>%s %.4g</span>", i,
                          Escape(label), points.back().second);
  }
  return absl::StrFormat(
      "<figure><figcaption><b>%1$s</b>%2$s</figcaption><svg viewBox='0 0 400 236' role=img "
      "aria-label='%1$s'>%3$s</svg></figure>\n",
      Escape(title), legend, svg);
}

}  // namespace salvo::html
