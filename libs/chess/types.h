// Colours, pieces, squares and moves.
#pragma once

#include <cstdint>

namespace chess {

enum Color : uint8_t { kWhite, kBlack };

constexpr Color Opponent(Color color) { return color == kWhite ? kBlack : kWhite; }

enum PieceType : uint8_t { kPawn, kKnight, kBishop, kRook, kQueen, kKing, kNoPiece };

inline constexpr int kPieceTypes = 6;

// 8 * rank + file, so a1 is 0, h1 is 7 and h8 is 63.
using Square = int;

inline constexpr Square kNoSquare = 64;

constexpr Square MakeSquare(int file, int rank) { return 8 * rank + file; }
constexpr int FileOf(Square square) { return square & 7; }
constexpr int RankOf(Square square) { return square >> 3; }
constexpr bool IsOnBoard(int file, int rank) { return ((file | rank) & ~7) == 0; }

// The rank that is `rank` steps from the side's own edge of the board.
constexpr int RelativeRank(Color color, int rank) { return color == kWhite ? rank : 7 - rank; }
constexpr int PawnStep(Color color) { return color == kWhite ? 8 : -8; }

// Castling is written as the king taking its own rook, which is unambiguous in Chess960 too.
class Move {
 public:
  enum Kind : uint8_t { kPlain, kPromotion, kEnPassant, kCastling };

  // Uninitialised, so that move lists cost nothing to create. `Move{}` is the null move.
  Move() = default;
  constexpr Move(Square from, Square to, Kind kind = kPlain)
      : bits_(static_cast<uint16_t>(to | from << 6 | kind << 12)) {}

  static constexpr Move Promotion(Square from, Square to, PieceType piece) {
    Move move(from, to, kPromotion);
    move.bits_ |= (piece - kKnight) << 14;
    return move;
  }

  constexpr Square from() const { return bits_ >> 6 & 63; }
  constexpr Square to() const { return bits_ & 63; }
  constexpr Kind kind() const { return static_cast<Kind>(bits_ >> 12 & 3); }
  constexpr PieceType promotion() const {
    return kind() == kPromotion ? static_cast<PieceType>(kKnight + (bits_ >> 14)) : kNoPiece;
  }
  constexpr bool is_null() const { return bits_ == 0; }

  // Where the two pieces of a castling move end up.
  constexpr Square castled_king() const { return MakeSquare(to() > from() ? 6 : 2, RankOf(to())); }
  constexpr Square castled_rook() const { return MakeSquare(to() > from() ? 5 : 3, RankOf(to())); }

  friend constexpr bool operator==(Move, Move) = default;

 private:
  uint16_t
      bits_;  // From the lowest: 6 for `to`, 6 for `from`, 2 for the kind, 2 for the promotion.
};

}  // namespace chess
