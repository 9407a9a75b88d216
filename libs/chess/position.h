// A position, and playing a move in it.
#pragma once

#include <array>
#include <cstdint>

#include "chess/attacks.h"
#include "chess/bitboard.h"
#include "chess/types.h"

namespace chess {

// The halfmove clock at which a draw may be claimed.
inline constexpr int kFiftyMovePlies = 100;

// Everything that a FEN describes. Small enough to copy, so moves are never unmade.
class Position {
 public:
  struct State {
    Color side_to_move = kWhite;
    Bitboard castling_rooks = 0;
    Square en_passant = kNoSquare;
    int halfmove_clock = 0;
    int fullmove_number = 1;
  };

  // An empty board. Put the pieces on it, kings included, then call SetState once.
  Position() = default;
  void Put(Color color, PieceType type, Square square);
  void SetState(const State& state);

  // `move` must be legal.
  void Play(Move move);
  Position After(Move move) const {
    Position next = *this;
    next.Play(move);
    return next;
  }

  Color side_to_move() const { return side_to_move_; }
  Bitboard occupied() const { return colors_[kWhite] | colors_[kBlack]; }
  Bitboard pieces(Color color) const { return colors_[color]; }
  Bitboard pieces(PieceType type) const { return types_[type]; }
  Bitboard pieces(Color color, PieceType type) const { return colors_[color] & types_[type]; }
  Bitboard diagonal_sliders() const { return types_[kBishop] | types_[kQueen]; }
  Bitboard straight_sliders() const { return types_[kRook] | types_[kQueen]; }
  Square king(Color color) const { return Lowest(pieces(color, kKing)); }
  PieceType TypeOn(Square square) const;

  // The rooks, of both sides, that may still castle.
  Bitboard castling_rooks() const { return castling_rooks_; }

  // The square behind a pawn that has just advanced two ranks to stand beside an enemy pawn, or
  // that a FEN named. The capture need not be legal: networks are trained on this notion.
  Square en_passant() const { return en_passant_; }
  // The pawns that may legally capture en passant.
  Bitboard EnPassantCapturers() const;

  int halfmove_clock() const { return halfmove_clock_; }
  int fullmove_number() const { return fullmove_number_; }

  // Equal for positions that count as the same under the repetition rule.
  uint64_t key() const { return key_; }

  // The pieces of one side that would attack the square, if `blockers` were the occupied squares.
  Bitboard AttackersOf(Square square, Color by, Bitboard blockers) const {
    return colors_[by] &
           ((PawnAttacks(Opponent(by), Bit(square)) & types_[kPawn]) |
            (KnightAttacks(square) & types_[kKnight]) | (KingAttacks(square) & types_[kKing]) |
            (BishopAttacks(square, blockers) & diagonal_sliders()) |
            (RookAttacks(square, blockers) & straight_sliders()));
  }
  bool InCheck(Color color) const {
    return AttackersOf(king(color), Opponent(color), occupied()) != 0;
  }
  bool InCheck() const { return InCheck(side_to_move_); }

  // True if the material rules out mate: kings with one knight, or with bishops of one shade.
  bool IsDead() const;

 private:
  void Toggle(Color color, PieceType type, Square square);
  void ToggleCastling(Bitboard rooks);
  void SetEnPassant(Square square);

  std::array<Bitboard, kPieceTypes> types_{};
  std::array<Bitboard, 2> colors_{};
  Bitboard castling_rooks_ = 0;
  uint64_t key_ = 0;
  int halfmove_clock_ = 0;
  int fullmove_number_ = 1;
  uint8_t en_passant_ = kNoSquare;
  bool en_passant_in_key_ = false;
  Color side_to_move_ = kWhite;
};

}  // namespace chess
