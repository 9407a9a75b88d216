#include "chess/notation.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "chess/movegen.h"

namespace chess {
namespace {

constexpr std::string_view kPieceLetters = "PNBRQK";

bool IsStandardCastling(Move move) {
  return move.kind() == Move::kCastling && FileOf(move.from()) == 4 &&
         (FileOf(move.to()) == 0 || FileOf(move.to()) == 7);
}

const char* CastlingSan(Move move) { return move.to() > move.from() ? "O-O" : "O-O-O"; }

template <typename Predicate>
std::optional<Move> OnlyLegalMove(const Position& position, Predicate matches) {
  const LegalMoves moves(position);
  if (std::count_if(moves.begin(), moves.end(), matches) != 1) return std::nullopt;
  return *std::find_if(moves.begin(), moves.end(), matches);
}

// As much of the origin as tells the move from those of like pieces to the same square.
std::string Disambiguation(const Position& position, Move move) {
  Bitboard rivals = 0;
  for (const Move other : LegalMoves(position)) {
    if (other.to() == move.to() && other.from() != move.from()) rivals |= Bit(other.from());
  }
  rivals &= position.pieces(position.TypeOn(move.from()));
  if (!rivals) return "";
  std::string origin = SquareName(move.from());
  if (!(rivals & FileMask(FileOf(move.from())))) return origin.substr(0, 1);
  if (!(rivals & RankMask(RankOf(move.from())))) return origin.substr(1);
  return origin;
}

std::string SanWithoutCheck(const Position& position, Move move) {
  if (move.kind() == Move::kCastling) return CastlingSan(move);
  const PieceType mover = position.TypeOn(move.from());
  const bool captures = Contains(position.occupied(), move.to()) || move.kind() == Move::kEnPassant;
  std::string san;
  if (mover != kPawn) {
    san += PieceLetter(mover);
    san += Disambiguation(position, move);
  } else if (captures) {
    san += SquareName(move.from())[0];
  }
  if (captures) san += 'x';
  san += SquareName(move.to());
  if (move.kind() == Move::kPromotion) san += {'=', PieceLetter(move.promotion())};
  return san;
}

// The squares that a SAN origin such as "", "b", "1" or "b1" allows.
Bitboard OriginSquares(std::string_view origin) {
  Bitboard squares = kAllSquares;
  for (const char c : origin) {
    if (c >= 'a' && c <= 'h') {
      squares &= FileMask(c - 'a');
    } else {
      squares &= c >= '1' && c <= '8' ? RankMask(c - '1') : 0;
    }
  }
  return squares;
}

}  // namespace

std::string SquareName(Square square) {
  return {static_cast<char>('a' + FileOf(square)), static_cast<char>('1' + RankOf(square))};
}

Square ParseSquare(std::string_view name) {
  if (name.size() != 2 || !IsOnBoard(name[0] - 'a', name[1] - '1')) return kNoSquare;
  return MakeSquare(name[0] - 'a', name[1] - '1');
}

char PieceLetter(PieceType type) { return kPieceLetters[type]; }

PieceType PieceFromLetter(char letter) {
  const size_t index = kPieceLetters.find(absl::ascii_toupper(letter));
  return index == std::string_view::npos ? kNoPiece : static_cast<PieceType>(index);
}

std::string ToUci(Move move, bool chess960) {
  if (move.is_null()) return "0000";
  const Square to = !chess960 && IsStandardCastling(move) ? move.castled_king() : move.to();
  std::string text = SquareName(move.from()) + SquareName(to);
  if (move.kind() == Move::kPromotion) text += absl::ascii_tolower(PieceLetter(move.promotion()));
  return text;
}

std::optional<Move> ParseUci(const Position& position, std::string_view text) {
  if (text.size() != 4 && text.size() != 5) return std::nullopt;
  const std::string lower = absl::AsciiStrToLower(std::string(text));
  const Square from = ParseSquare(lower.substr(0, 2));
  const Square to = ParseSquare(lower.substr(2, 2));
  const PieceType promotion = text.size() == 5 ? PieceFromLetter(text[4]) : kKnight;
  return OnlyLegalMove(position, [&](Move move) {
    if (move.from() != from) return false;
    if (move.kind() == Move::kPromotion) return move.to() == to && move.promotion() == promotion;
    return text.size() == 4 &&
           (move.to() == to || (IsStandardCastling(move) && move.castled_king() == to));
  });
}

std::string ToSan(const Position& position, Move move) {
  std::string san = SanWithoutCheck(position, move);
  if (const Position next = position.After(move); next.InCheck()) {
    san += CountLegalMoves(next) == 0 ? '#' : '+';
  }
  return san;
}

std::optional<Move> ParseSan(const Position& position, std::string_view text) {
  std::string san(text.substr(0, text.find_last_not_of("+#!?") + 1));
  std::replace(san.begin(), san.end(), '0', 'O');
  if (san.starts_with("O-O")) {
    return OnlyLegalMove(position, [&](Move move) {
      return move.kind() == Move::kCastling && san == CastlingSan(move);
    });
  }
  std::erase_if(san,
                [](char c) { return c == 'x' || c == ':' || c == '-' || c == '=' || c == '/'; });
  std::string_view rest = san;
  PieceType mover = kPawn;
  if (!rest.empty() && absl::ascii_isupper(rest.front())) {
    mover = PieceFromLetter(rest.front());
    rest.remove_prefix(1);
  }
  PieceType promotion = kNoPiece;
  if (!rest.empty() && PieceFromLetter(rest.back()) != kNoPiece) {
    promotion = PieceFromLetter(rest.back());
    rest.remove_suffix(1);
  }
  if (mover == kNoPiece || rest.size() < 2 || rest.size() > 4) return std::nullopt;
  const Square to = ParseSquare(rest.substr(rest.size() - 2));
  rest.remove_suffix(2);
  Bitboard origins = position.pieces(mover) & OriginSquares(rest);
  if (mover == kPawn && rest.empty()) origins &= FileMask(FileOf(to));
  return OnlyLegalMove(position, [&](Move move) {
    return move.kind() != Move::kCastling && move.to() == to && move.promotion() == promotion &&
           Contains(origins, move.from());
  });
}

}  // namespace chess
