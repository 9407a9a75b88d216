#include "neural/material.h"

#include <algorithm>
#include <cmath>

#include "chess/attacks.h"
#include "neural/encoding/policy_index.h"

namespace salvo {
namespace {

using chess::Bitboard;
using chess::kPieceTypes;
using chess::Square;

// The numbers here are common chess sense, set by hand and never tuned. All are in pawns.
constexpr std::array<float, kPieceTypes> kMaterial{1.0f, 3.1f, 3.2f, 5.0f, 9.2f, 0.0f};

// The worth of a piece that plays up the board. `phase` falls from 1 to 0 as pieces come off.
float Worth(int type, Square square, float phase) {
  const int file = chess::FileOf(square);
  const auto rank = static_cast<float>(chess::RankOf(square));
  const auto from_side = static_cast<float>(std::min(file, 7 - file));
  const float centrality = from_side + std::min(rank, 7 - rank);
  constexpr std::array<float, kPieceTypes> kCentralityWeight{0.0f,  0.08f, 0.05f,
                                                             0.02f, 0.02f, 0.08f};
  const float worth = kMaterial[type] + kCentralityWeight[type] * centrality;
  if (type == chess::kPawn) {
    const float advance = rank - 1;
    return worth + advance * (0.025f * phase * from_side + 0.03f * (1 - phase) * advance);
  }
  // The king shelters while there are pieces to attack it.
  if (type == chess::kKing) return worth - phase * (0.2f * centrality + 0.15f * rank);
  return worth;
}

// The first twelve planes: our pieces by type, then theirs.
class Board {
 public:
  explicit Board(const Planes& planes) {
    pieces_.fill(kEmpty);
    float officers = 0;
    for (int piece = 0; piece < 2 * kPieceTypes; ++piece) {
      for (const Square square : chess::Squares(planes.masks[piece])) {
        pieces_[square] = piece;
        if (piece % kPieceTypes != chess::kPawn) officers += kMaterial[piece % kPieceTypes];
      }
    }
    constexpr float kEndgame = 15, kOpening = 55;  // In material other than pawns, of both sides.
    phase_ = std::clamp((officers - kEndgame) / (kOpening - kEndgame), 0.0f, 1.0f);
    guarded_ = chess::PawnAttacks(chess::kBlack, planes.masks[kPieceTypes + chess::kPawn]);
  }

  float Advantage() const {
    float pawns = 0;
    for (Square square = 0; square < kSquares; ++square) pawns += SignedWorth(square);
    return pawns;
  }

  // What the move wins at once, supposing that only pawns recapture.
  float Gain(chess::Move move) const {
    const int mover = pieces_[move.from()];
    if (pieces_[move.to()] < kPieceTypes) return 0.5f;  // Castling.
    const int arriving = move.kind() == chess::Move::kPromotion ? move.promotion() : mover;
    const float kept =
        chess::Contains(guarded_, move.to()) ? 0 : Worth(arriving, move.to(), phase_);
    return kept - SignedWorth(move.from()) - SignedWorth(move.to());
  }

 private:
  static constexpr int kEmpty = 2 * kPieceTypes;

  float SignedWorth(Square square) const {
    const int piece = pieces_[square];
    if (piece == kEmpty) return 0;
    return piece < kPieceTypes ? Worth(piece, square, phase_)
                               : -Worth(piece - kPieceTypes, square ^ 56, phase_);
  }

  std::array<int, kSquares> pieces_;
  float phase_;
  Bitboard guarded_;
};

}  // namespace

void EvaluateByMaterial(const Query& query, Answer& answer) {
  constexpr float kHalfWon = 2;  // The advantage that gives a Q of a half.
  // Bounds on a logit, so that no move is out of the search's reach.
  constexpr float kWorstGain = -1.5f, kBestGain = 4;
  const Board board(query.planes);
  const float advantage = board.Advantage();
  answer.q = advantage / (std::abs(advantage) + kHalfWon);
  answer.d = answer.m = 0;
  for (int i = 0; i < query.move_count; ++i) {
    const float gain = board.Gain(PolicyMoves()[query.policy_indices[i]]);
    answer.logits[i] = std::clamp(gain, kWorstGain, kBestGain);
  }
}

}  // namespace salvo
