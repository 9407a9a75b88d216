#include "analysis/analysed_game.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/assert.h"

namespace salvo {

std::string Verdict::Score() const {
  return mate ? absl::StrCat("#", *mate) : absl::StrFormat("%.2f", centipawns / 100.0);
}

AnalysedGame::AnalysedGame(chess::PgnGame game)
    : pgn(std::move(game)), positions{pgn.start}, verdicts(pgn.moves.size() + 1) {
  for (const chess::PgnMove& next : pgn.moves)
    positions.push_back(chess::AfterMoveOrPass(positions.back(), next.move));
}

const Mistake* AnalysedGame::MistakeAt(size_t move) const {
  SALVO_ASSERT(move + 1 < verdicts.size());
  const chess::Move played = pgn.moves[move].move;
  if (played.is_null() || played == verdicts[move].line[0]) return nullptr;
  // Q runs from -1 to 1, and the expected score from 0 to 1.
  const float white_gain = (verdicts[move + 1].value.q() - verdicts[move].value.q()) / 2;
  const float loss = positions[move].side_to_move() == chess::kWhite ? -white_gain : white_gain;
  const auto worst = std::ranges::find_if(
      kMistakes, [&](const Mistake& mistake) { return loss >= mistake.least_loss; });
  return worst == kMistakes.end() ? nullptr : &*worst;
}

}  // namespace salvo
