#include "neural/encoding/policy_index.h"

#include <algorithm>
#include <cstdlib>

namespace salvo {
namespace {

using chess::FileOf;
using chess::Move;
using chess::RankOf;
using chess::Square;

struct Tables {
  std::array<Move, kPolicySize> moves{};
  std::array<std::array<uint16_t, 64>, 64> plain{};
  std::array<std::array<uint16_t, 8>, 8> queen_promotion{};  // By the files of both squares.
};

constexpr bool IsQueenOrKnightMove(Square from, Square to) {
  const int files = FileOf(to) - FileOf(from);
  const int ranks = RankOf(to) - RankOf(from);
  return from != to && (files * ranks == 0 || files * files == ranks * ranks ||
                        files * files + ranks * ranks == 5);
}

// lc0's order: the plain moves by origin and target, and then the promotions.
constexpr Tables kTables = [] {
  Tables tables;
  uint16_t index = 0;
  for (Square from = 0; from < 64; ++from) {
    for (Square to = 0; to < 64; ++to) {
      if (!IsQueenOrKnightMove(from, to)) continue;
      tables.plain[from][to] = index;
      tables.moves[index++] = Move(from, to);
    }
  }
  for (int from = 0; from < 8; ++from) {
    for (int to = std::max(from - 1, 0); to <= std::min(from + 1, 7); ++to) {
      tables.queen_promotion[from][to] = index;
      for (const chess::PieceType piece : {chess::kQueen, chess::kRook, chess::kBishop}) {
        tables.moves[index++] =
            Move::Promotion(chess::MakeSquare(from, 6), chess::MakeSquare(to, 7), piece);
      }
    }
  }
  return tables;
}();

using Step = std::array<int, 2>;  // Files, ranks.

int PlaceIn(const std::array<Step, 8>& steps, Step step) {
  return static_cast<int>(std::find(steps.begin(), steps.end(), step) - steps.begin());
}

}  // namespace

void PolicyIndices(std::span<const Move> moves, Orientation orientation, uint16_t* indices) {
  for (const Move move : moves) {
    const Square from = orientation.TurnSquare(move.from());
    const Square to = orientation.TurnSquare(move.to());
    const bool plain = move.kind() != Move::kPromotion || move.promotion() == chess::kKnight;
    *indices++ = plain ? kTables.plain[from][to]
                       : kTables.queen_promotion[FileOf(from)][FileOf(to)] +
                             (chess::kQueen - move.promotion());
  }
}

const std::array<Move, kPolicySize>& PolicyMoves() { return kTables.moves; }

// AlphaZero's planes: 8 directions of 7 distances, 8 knight's jumps, then 3 directions of 3
// promotions.
int PolicyPlane(Move move) {
  constexpr std::array<Step, 8> kDirections{
      {{0, 1}, {1, 1}, {1, 0}, {1, -1}, {0, -1}, {-1, -1}, {-1, 0}, {-1, 1}}};
  constexpr std::array<Step, 8> kJumps{
      {{1, 2}, {2, 1}, {2, -1}, {1, -2}, {-1, -2}, {-2, -1}, {-2, 1}, {-1, 2}}};
  const int files = FileOf(move.to()) - FileOf(move.from());
  const int ranks = RankOf(move.to()) - RankOf(move.from());
  if (move.kind() == Move::kPromotion) {
    const int piece = move.promotion() == chess::kQueen ? 2 : chess::kRook - move.promotion();
    return 64 + 3 * (files + 1) + piece;
  }
  if (files * files + ranks * ranks == 5) return 56 + PlaceIn(kJumps, {files, ranks});
  const int distance = std::max(std::abs(files), std::abs(ranks));
  return 7 * PlaceIn(kDirections, {files / distance, ranks / distance}) + distance - 1;
}

}  // namespace salvo
