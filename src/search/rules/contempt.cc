#include "search/rules/contempt.h"

#include <bit>
#include <cmath>
#include <numbers>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/hash.h"

namespace salvo {
namespace {

// The logistic rate of an expected score, for each Elo, times two.
constexpr double kPerElo = std::numbers::ln10 / 200;

double Logistic(double x) { return 1 / (1 + std::exp(-x)); }

struct Outcome {
  // Nothing for a value too lopsided to fit.
  static std::optional<Outcome> Of(Value value) {
    const double win = (1 + value.q() - value.d()) / 2;
    const double loss = (1 - value.q() - value.d()) / 2;
    if (std::min<double>({win, value.d(), loss}) <= 1e-4) return std::nullopt;
    const double to_win = std::log(1 / win - 1);
    const double to_lose = std::log(1 / loss - 1);
    return Outcome{(to_lose - to_win) / (to_lose + to_win), 2 / (to_lose + to_win)};
  }

  Value AsValue(float plies_left) const {
    const auto win = static_cast<float>(Logistic((centre - 1) / spread));
    const auto loss = static_cast<float>(Logistic((-centre - 1) / spread));
    return {win - loss, 1 - win - loss, plies_left};
  }

  double centre;
  double spread;
};

double SpreadForDrawRate(double rate) { return 0.5 / std::atanh(rate); }

// A player by lc0's fit to engine games: the spread of their results, and its integral over Elo.
Outcome PlayerRated(double elo) {
  // The constants are lc0's, so that its options mean the same here.
  constexpr double kWidest = 15;
  constexpr double kEloPerFold = 425;
  const double for_game_pairs = elo + 125 * std::log1p(std::exp((2737 - elo) / 250));
  const double accuracy = kWidest * std::exp(for_game_pairs / kEloPerFold - 6.75);
  return {-kPerElo * kWidest * kEloPerFold * std::log1p(1 / accuracy), kWidest / (1 + accuracy)};
}

// The spread of games between the two players, and how far the edge moves their centre.
Outcome Pairing(const ContemptOptions& options, double edge) {
  if (options.calibration_elo > 0) {
    const Outcome us = PlayerRated(options.calibration_elo);
    const Outcome them = PlayerRated(options.calibration_elo - edge);
    return {us.centre - them.centre, std::hypot(us.spread, them.spread) / std::numbers::sqrt2};
  }
  const double spread =
      SpreadForDrawRate(options.target_draw_rate > 0 ? std::max(options.target_draw_rate, 0.001f)
                                                     : options.reference_draw_rate);
  double slope = 0;  // Of the expected score, from an opening's two sides.
  for (const double start : {options.book_exit_bias, -options.book_exit_bias}) {
    const double win = Logistic((start - 1) / spread);
    slope += 4 * win * (1 - win) / spread;
  }
  return {kPerElo * edge / slope, spread};
}

}  // namespace

std::optional<float> ContemptAgainst(const ContemptOptions& options) {
  float general = options.rating_advantage;
  std::optional<float> personal;
  const std::string opponent = absl::AsciiStrToLower(options.opponent);
  for (const absl::string_view item :
       absl::StrSplit(options.contempt, ',', absl::SkipWhitespace())) {
    const size_t equals = item.find('=');
    float elo = 0;
    if (!absl::SimpleAtof(item.substr(equals + 1), &elo) || !std::isfinite(elo))
      return std::nullopt;
    const std::string name =
        absl::AsciiStrToLower(absl::StripAsciiWhitespace(item.substr(0, equals)));
    if (equals == absl::string_view::npos) {
      general = elo;
    } else if (!personal && absl::StrContains(opponent, name)) {
      personal = elo;
    }
  }
  return personal.value_or(general);
}

Contempt::Contempt(const ContemptOptions& options, std::optional<chess::Color> favoured)
    : max_spread_(std::max(options.max_spread, 0.01f)), objectivity_(options.objectivity) {
  const double edge =
      std::clamp(ContemptAgainst(options).value_or(0), -options.max_contempt, options.max_contempt);
  const Outcome pairing = Pairing(options, edge);
  const double reference = SpreadForDrawRate(options.reference_draw_rate);
  spread_ratio_ = static_cast<float>(std::clamp(pairing.spread / reference, 1e-6, 1e6));
  if (!favoured) return;
  const double shift = options.attenuation * pairing.centre / (reference * reference);
  white_shift_ =
      static_cast<float>(std::clamp(favoured == chess::kWhite ? shift : -shift, -1e6, 1e6));
}

uint64_t Contempt::fingerprint() const {
  if (spread_ratio_ == 1 && white_shift_ == 0) return 0;
  uint64_t hash = 0;
  for (const float number : {spread_ratio_, white_shift_, max_spread_}) {
    hash = Mix(hash ^ std::bit_cast<uint32_t>(number));
  }
  return hash;
}

Value Contempt::Applied(Value value, chess::Color side) const {
  if (spread_ratio_ == 1 && white_shift_ == 0) return value;
  const std::optional<Outcome> outcome = Outcome::Of(value);
  if (!outcome) return value;
  const float spread = std::min(static_cast<float>(outcome->spread), max_spread_);
  return Outcome{outcome->centre + Shift(spread, side), spread * spread_ratio_}.AsValue(value.m());
}

Value Contempt::Shown(Value value, chess::Color side) const {
  std::optional<Outcome> outcome = Outcome::Of(value);
  if (!outcome || white_shift_ * objectivity_ == 0) return value;
  const float spread = std::min(static_cast<float>(outcome->spread) / spread_ratio_, max_spread_);
  outcome->centre -= objectivity_ * Shift(spread, side);
  return outcome->AsValue(value.m());
}

float Contempt::Shift(float spread, chess::Color side) const {
  return spread * spread * (side == chess::kWhite ? white_shift_ : -white_shift_);
}

}  // namespace salvo
