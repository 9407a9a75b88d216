#include "chess/position.h"

#include "base/assert.h"
#include "base/hash.h"

namespace chess {
namespace {

// Zobrist keys: one row of 64 for each kind of piece, then for castling and en passant.
constexpr int kCastlingRow = 2 * kPieceTypes;
constexpr int kEnPassantRow = kCastlingRow + 1;
constexpr auto kKeys = [] {
  std::array<std::array<uint64_t, 64>, kEnPassantRow + 1> keys{};
  uint64_t state = 0;
  for (auto& row : keys) {
    for (uint64_t& key : row) key = state = salvo::Mix(state);
  }
  return keys;
}();
constexpr uint64_t kBlackToMoveKey = salvo::Mix(kKeys.back().back());

}  // namespace

void Position::Put(Color color, PieceType type, Square square) {
  SALVO_ASSERT(square >= 0 && square < kNoSquare && !Contains(occupied(), square));
  Toggle(color, type, square);
}

void Position::SetState(const State& state) {
  side_to_move_ = state.side_to_move;
  if (side_to_move_ == kBlack) key_ ^= kBlackToMoveKey;
  ToggleCastling(state.castling_rooks);
  if (state.en_passant != kNoSquare) SetEnPassant(state.en_passant);
  halfmove_clock_ = state.halfmove_clock;
  fullmove_number_ = state.fullmove_number;
}

void Position::Play(Move move) {
  const Color us = side_to_move_;
  const Color them = Opponent(us);
  const Square from = move.from();
  const Square to = move.to();
  const PieceType mover = TypeOn(from);
  SALVO_ASSERT(Contains(colors_[us], from) && !Contains(types_[kKing], to));
  SALVO_ASSERT(Contains(colors_[us], to) == (move.kind() == Move::kCastling));

  if (en_passant_in_key_) key_ ^= kKeys[kEnPassantRow][en_passant_];
  en_passant_in_key_ = false;
  en_passant_ = kNoSquare;
  halfmove_clock_ = mover == kPawn ? 0 : halfmove_clock_ + 1;
  fullmove_number_ += us == kBlack ? 1 : 0;
  side_to_move_ = them;
  key_ ^= kBlackToMoveKey;
  // A rook loses its right when it moves or is taken, and both do when their king moves.
  ToggleCastling(castling_rooks_ & (mover == kKing ? colors_[us] | Bit(to) : Bit(from) | Bit(to)));

  Toggle(us, mover, from);
  if (move.kind() == Move::kCastling) {
    Toggle(us, kRook, to);
    Toggle(us, kRook, move.castled_rook());
    Toggle(us, kKing, move.castled_king());
    return;
  }
  if (Contains(colors_[them], to)) {
    Toggle(them, TypeOn(to), to);
    halfmove_clock_ = 0;
  } else if (move.kind() == Move::kEnPassant) {
    Toggle(them, kPawn, to - PawnStep(us));
  }
  Toggle(us, move.kind() == Move::kPromotion ? move.promotion() : mover, to);

  if (mover == kPawn && to == from + 2 * PawnStep(us)) {
    const Square skipped = from + PawnStep(us);
    if (PawnAttacks(us, Bit(skipped)) & pieces(them, kPawn)) SetEnPassant(skipped);
  }
}

PieceType Position::TypeOn(Square square) const {
  // The three bits of the type, without a branch to mispredict.
  const Bitboard empty = ~occupied();
  const Bitboard ones = types_[kKnight] | types_[kRook] | types_[kKing];
  const Bitboard twos = types_[kBishop] | types_[kRook] | empty;
  const Bitboard fours = types_[kQueen] | types_[kKing] | empty;
  return static_cast<PieceType>((ones >> square & 1) | (twos >> square & 1) << 1 |
                                (fours >> square & 1) << 2);
}

Bitboard Position::EnPassantCapturers() const {
  if (en_passant_ == kNoSquare) return 0;
  const Color us = side_to_move_;
  const Color them = Opponent(us);
  const Bitboard victim = Bit(en_passant_ - PawnStep(us));
  Bitboard capturers = 0;
  for (const Square from : Squares(PawnAttacks(them, Bit(en_passant_)) & pieces(us, kPawn))) {
    const Bitboard blockers = occupied() ^ Bit(from) ^ victim ^ Bit(en_passant_);
    if (!(AttackersOf(king(us), them, blockers) & ~victim)) capturers |= Bit(from);
  }
  return capturers;
}

bool Position::IsDead() const {
  if (types_[kPawn] | straight_sliders()) return false;
  const Bitboard bishops = types_[kBishop];
  if (types_[kKnight]) return !HasSeveral(types_[kKnight] | bishops);
  return !(bishops & kDarkSquares) || !(bishops & ~kDarkSquares);
}

void Position::Toggle(Color color, PieceType type, Square square) {
  colors_[color] ^= Bit(square);
  types_[type] ^= Bit(square);
  key_ ^= kKeys[kPieceTypes * color + type][square];
}

void Position::ToggleCastling(Bitboard rooks) {
  castling_rooks_ ^= rooks;
  for (const Square rook : Squares(rooks)) key_ ^= kKeys[kCastlingRow][rook];
}

void Position::SetEnPassant(Square square) {
  en_passant_ = static_cast<uint8_t>(square);
  en_passant_in_key_ = EnPassantCapturers() != 0;
  if (en_passant_in_key_) key_ ^= kKeys[kEnPassantRow][square];
}

}  // namespace chess
