#include "data/game_filter.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

namespace salvo {
namespace {

// Lichess's names, each with the seconds for forty moves below which it applies.
constexpr std::pair<const char*, double> kSpeeds[] = {
    {"ultrabullet", 30}, {"bullet", 180}, {"blitz", 480}, {"rapid", 1500}, {"classical", INFINITY}};
constexpr const char* kCorrespondence = "correspondence";

struct TimeControl {
  friend bool operator==(TimeControl, TimeControl) = default;

  // From "600" or "600+5", or the first period of "40/7200:3600".
  static std::optional<TimeControl> Parse(absl::string_view text) {
    text = text.substr(0, text.find(':'));
    text.remove_prefix(text.find('/') + 1);
    const std::pair<std::string, std::string> parts = absl::StrSplit(text, '+');
    TimeControl control;
    const bool valid = absl::SimpleAtod(parts.first, &control.base) &&
                       (parts.second.empty() || absl::SimpleAtod(parts.second, &control.increment));
    return valid && std::isfinite(control.base + control.increment) ? std::optional(control)
                                                                    : std::nullopt;
  }

  double base = 0;
  double increment = 0;
};

// Lichess writes "-" for correspondence, and Chess.com such as "1/86400".
std::string SpeedOf(const std::string& tag) {
  if (tag == "-" || tag.starts_with("1/")) return kCorrespondence;
  const std::optional<TimeControl> control = TimeControl::Parse(tag);
  if (!control) return "";
  const double seconds = control->base + 40 * control->increment;
  return std::ranges::find_if(kSpeeds, [&](const auto& speed) { return seconds < speed.second; })
      ->first;
}

std::vector<std::string> ItemsOf(const std::string& list) {
  std::vector<std::string> items =
      absl::StrSplit(absl::AsciiStrToLower(list), ',', absl::SkipWhitespace());
  for (std::string& item : items) absl::StripAsciiWhitespace(&item);
  return items;
}

bool NamesTimeControls(const std::string& list) {
  return std::ranges::all_of(ItemsOf(list), [](const std::string& item) {
    return item == kCorrespondence || TimeControl::Parse(item) ||
           std::ranges::any_of(kSpeeds, [&](const auto& speed) { return item == speed.first; });
  });
}

// From a comment such as "[%clk 0:02:59.9]".
std::optional<double> ClockAfter(const chess::PgnMove& move) {
  constexpr absl::string_view kMarker = "[%clk";
  for (const auto& [kind, text] : move.annotations) {
    const size_t at = text.find(kMarker.data());
    if (kind != chess::Annotation::kComment || at == std::string::npos) continue;
    const size_t start = at + kMarker.size();
    double seconds = 0;
    for (const absl::string_view part :
         absl::StrSplit(text.substr(start, text.find(']', start) - start), ':')) {
      double number = 0;
      if (!absl::SimpleAtod(part, &number)) return std::nullopt;
      seconds = 60 * seconds + number;
    }
    return seconds;
  }
  return std::nullopt;
}

bool IsChosenPlayer(const GameFilter& filter, const chess::PgnGame& game, chess::Color color) {
  const std::string name = game.Tag(color == chess::kWhite ? "White" : "Black");
  return filter.player.empty() || absl::EqualsIgnoreCase(absl::StripAsciiWhitespace(name),
                                                         absl::StripAsciiWhitespace(filter.player));
}

}  // namespace

std::optional<int> RatingOf(const chess::PgnGame& game, chess::Color color) {
  int rating = 0;
  const bool rated =
      absl::SimpleAtoi(game.Tag(color == chess::kWhite ? "WhiteElo" : "BlackElo"), &rating);
  return rated && rating > 0 ? std::optional(rating) : std::nullopt;
}

bool GameFilter::TakesGame(const chess::PgnGame& game) const {
  bool has_player = false;
  for (const chess::Color color : {chess::kWhite, chess::kBlack}) {
    if (!IsChosenPlayer(*this, game, color)) continue;
    has_player = true;
    if (min_rating == 0 && max_rating == 0) continue;
    const std::optional<int> rating = RatingOf(game, color);
    if (!rating || *rating < min_rating || (max_rating > 0 && *rating > max_rating)) return false;
  }
  if (!has_player || time_controls.empty()) return has_player;
  const std::string tag = game.Tag("TimeControl");
  return std::ranges::any_of(ItemsOf(time_controls), [&](const std::string& item) {
    const std::optional<TimeControl> exact = TimeControl::Parse(item);
    return exact ? exact == TimeControl::Parse(tag) : item == SpeedOf(tag);
  });
}

std::vector<bool> GameFilter::TakenMoves(const chess::PgnGame& game) const {
  std::vector<bool> taken(std::max<size_t>(game.moves.size(), 1));
  for (int ply = 0; ply < std::ssize(taken); ++ply) {
    const auto mover = static_cast<chess::Color>((game.start.side_to_move() + ply) % 2);
    const bool in_time_trouble = min_clock_seconds > 0 && !game.moves.empty() &&
                                 ClockAfter(game.moves[ply]).value_or(INFINITY) < min_clock_seconds;
    taken[ply] = ply >= skipped_plies && !in_time_trouble && IsChosenPlayer(*this, game, mover);
  }
  return taken;
}

void DeclareFilterFlags(OptionSet& flags, GameFilter& filter) {
  flags.Add({"min-rating", ""}, filter.min_rating, 0, 10'000,
            "Takes only games in which both players, or the --player, are rated at least this.");
  flags.Add({"max-rating", ""}, filter.max_rating, 0, 10'000, "And at most this. 0 is no limit.");
  flags.Add({"player", ""}, filter.player, "Takes only the moves of the player with this name.");
  flags.AddChecked({"time-control", ""}, filter.time_controls, NamesTimeControls,
                   "a list of ultrabullet, bullet, blitz, rapid, classical, correspondence, or "
                   "seconds as in 600+5",
                   "Takes only games at these speeds, as Lichess defines them.");
  flags.Add({"skip-plies", ""}, filter.skipped_plies, 0, 10'000,
            "Leaves out this many plies at the start of each game.");
  flags.Add({"min-clock", ""}, filter.min_clock_seconds, 0, 1e6,
            "Leaves out moves whose comment shows fewer seconds than this on the clock.");
}

}  // namespace salvo
