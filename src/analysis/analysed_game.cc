#include "analysis/analysed_game.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace salvo {
namespace {

// Lichess's fit of its players' results to Stockfish's scores.
constexpr float kLogitPerCentipawn = 0.00368208f;
// As on Lichess, so that a mate does not swamp a game's average loss.
constexpr int kMostCentipawns = 1000;
// A mate that does not change the result is worth a word only if it is easy to see.
constexpr int kShortMate = 2;

// In moves. Negative for the side that is mated, and 0 without a mate.
int MateOf(const Line& line) { return line.proof.is_mate() ? line.proof.moves_to_mate() : 0; }

std::string ReasonFor(const Line& played, const Line& better, bool is_mistake) {
  const int longest = is_mistake ? INT32_MAX : kShortMate;
  const int suffered = -MateOf(played);
  const int missed = MateOf(better);
  if (suffered > 0 && suffered <= longest && missed >= 0)
    return absl::StrCat(kAllowsMate, suffered, ".");
  if (missed > 0 && missed <= longest && (MateOf(played) <= 0 || missed == 1) &&
      MateOf(played) != 1)
    return absl::StrCat(kMissesMate, missed, ".");
  if (better.proof.wins() && played.proof.known() && !played.proof.wins())
    return absl::StrCat(kThrowsAway, "won ending.");
  if (played.proof.loses() && better.proof.known() && !better.proof.decisive())
    return absl::StrCat(kThrowsAway, "drawn ending.");
  return "";
}

}  // namespace

std::string Line::Score() const {
  return mate ? absl::StrCat("#", *mate) : absl::StrFormat("%.2f", centipawns / 100.0);
}

// A network's own chances are those of the engines that it learnt from, for whom one pawn may
// decide a game and five add nothing. Its centipawns have no common scale, and are erratic when
// lopsided. Their mean marks moves better than either, and depends less on the network.
float Line::ExpectedScore() const {
  const float by_curve = 1 / (1 + std::exp(-kLogitPerCentipawn * static_cast<float>(centipawns)));
  return (by_curve + (1 + value.q()) / 2) / 2;
}

Review Review::Of(const Line& played, const Line& better, chess::Color mover) {
  const int sign = mover == chess::kWhite ? 1 : -1;
  const auto capped = [](const Line& line) {
    return std::clamp(line.centipawns, -kMostCentipawns, kMostCentipawns);
  };
  Review review;
  review.better = better;
  review.loss = std::max(sign * (better.ExpectedScore() - played.ExpectedScore()), 0.0f);
  review.centipawn_loss = std::max(sign * (capped(better) - capped(played)), 0);
  const auto worst = std::ranges::find_if(
      kMistakes, [&](const Mistake& mistake) { return review.loss >= mistake.least_loss; });
  review.mistake = worst == kMistakes.end() ? nullptr : &*worst;
  review.reason = ReasonFor(played, better, review.mistake);
  // However bad the position was, the game ends here; however good it stays, it could have.
  if (review.mistake && !review.reason.empty())
    review.mistake = std::min(review.mistake, &kMistakes[played.proof.loses() ? 0 : 1]);
  return review;
}

AnalysedGame::AnalysedGame(chess::PgnGame game)
    : pgn(std::move(game)), positions{pgn.start}, verdicts(pgn.moves.size() + 1) {
  for (const chess::PgnMove& next : pgn.moves)
    positions.push_back(chess::AfterMoveOrPass(positions.back(), next.move));
}

}  // namespace salvo
