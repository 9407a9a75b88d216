#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "html/page.h"

namespace salvo::html {
namespace {

// Maps a range of values, widened to round numbers, to pixels.
class Axis {
 public:
  Axis(std::vector<double> values, double from, double to, double finest) : from_(from), to_(to) {
    const auto [low, high] = std::ranges::minmax(values);
    const double rough = std::max((high > low ? high - low : std::abs(high)) / 5, finest);
    const double power = std::pow(10, std::floor(std::log10(rough)));
    step_ = power * (rough <= power ? 1 : (rough <= 2 * power ? 2 : (rough <= 5 * power ? 5 : 10)));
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
  double first_;
  int steps_;
};

}  // namespace

std::string LineChart(const std::string& title, const std::string& x_label,
                      std::vector<Series> series) {
  constexpr int kLeft = 52, kRight = 380, kTop = 10, kBottom = 200;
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
  const Axis across(xs, kLeft, kRight, 1);
  const Axis up(ys, kBottom, kTop, 1e-9);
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
      if (points.size() > 40) continue;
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
