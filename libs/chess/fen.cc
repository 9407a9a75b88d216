#include "chess/fen.h"

#include <array>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/status_macros.h"
#include "chess/notation.h"

namespace chess {
namespace {

// Far beyond any game, and far from overflowing when moves are added.
constexpr int kMaxCounter = 1'000'000;

template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat("invalid FEN: ", parts...));
}

const char* ColorName(Color color) { return color == kWhite ? "White" : "Black"; }
Color ColorOfLetter(char letter) { return absl::ascii_isupper(letter) ? kWhite : kBlack; }
char LetterFor(Color color, char letter) {
  return color == kWhite ? absl::ascii_toupper(letter) : absl::ascii_tolower(letter);
}

absl::Status PlacePieces(const std::string& board, Position& position) {
  const std::vector<std::string> rows = absl::StrSplit(board, '/');
  if (rows.size() != 8) return Invalid("the board has ", rows.size(), " ranks instead of 8");
  for (int rank = 7; rank >= 0; --rank) {
    int file = 0;
    for (const char letter : rows[7 - rank]) {
      if (letter >= '1' && letter <= '8') {
        file += letter - '0';
        continue;
      }
      const PieceType type = PieceFromLetter(letter);
      if (type == kNoPiece) return Invalid("'", std::string(1, letter), "' is not a piece");
      if (file < 8) position.Put(ColorOfLetter(letter), type, MakeSquare(file, rank));
      ++file;
    }
    if (file != 8) return Invalid("rank ", rank + 1, " has ", file, " squares instead of 8");
  }
  return absl::OkStatus();
}

absl::Status CheckPieces(const Position& position) {
  for (const Color color : {kWhite, kBlack}) {
    const int kings = Count(position.pieces(color, kKing));
    if (kings == 0) return Invalid(ColorName(color), " has no king");
    if (kings > 1) return Invalid(ColorName(color), " has ", kings, " kings");
    if (Count(position.pieces(color)) > 16) return Invalid(ColorName(color), " has over 16 pieces");
  }
  if (const Bitboard stranded = position.pieces(kPawn) & (RankMask(0) | RankMask(7))) {
    return Invalid("the pawn on ", SquareName(Lowest(stranded)), " stands on a back rank");
  }
  return absl::OkStatus();
}

// The rook that a castling letter names, as a set that is empty if it cannot castle.
Bitboard RookForRight(const Position& position, char letter, bool chess960) {
  const Color color = ColorOfLetter(letter);
  const Square king = position.king(color);
  if (RankOf(king) != RelativeRank(color, 0)) return 0;
  Bitboard rooks = position.pieces(color, kRook) & RankMask(RankOf(king));
  const char name = absl::ascii_tolower(letter);
  if (name != 'k' && name != 'q') return rooks & FileMask(name - 'a');
  if (!chess960) rooks &= FileOf(king) == 4 ? FileMask(0) | FileMask(7) : 0;
  rooks &= name == 'q' ? Bit(king) - 1 : ~(Bit(king) - 1);
  if (!rooks) return 0;
  return Bit(name == 'q' ? Lowest(rooks) : Highest(rooks));
}

absl::StatusOr<Bitboard> ParseCastling(const std::string& field, bool chess960, ParsedFen& parsed) {
  Bitboard rooks = 0;
  if (field == "-") return rooks;
  if (field.size() > 4 || field.find_first_not_of("KQkqABCDEFGHabcdefgh") != std::string::npos) {
    return Invalid("'", field, "' is not a set of castling rights");
  }
  for (const char letter : field) {
    const Bitboard rook = RookForRight(parsed.position, letter, chess960);
    const Square king = parsed.position.king(ColorOfLetter(letter));
    // A side has at most one right on each wing, the squares to one side of its king.
    const Bitboard wing = RankMask(RankOf(king)) & (rook < Bit(king) ? Bit(king) - 1 : -Bit(king));
    if (rook && !(rooks & wing)) {
      rooks |= rook;
    } else {
      parsed.dropped_rights += letter;
    }
  }
  return rooks;
}

absl::StatusOr<Square> ParseEnPassant(const std::string& field, Color mover, ParsedFen& parsed) {
  const Position& position = parsed.position;
  if (field == "-") return kNoSquare;
  const Square square = ParseSquare(absl::AsciiStrToLower(field));
  if (square == kNoSquare) return Invalid("'", field, "' is not an en passant square");
  const int step = PawnStep(mover);
  if (RankOf(square) != RelativeRank(mover, 5) ||
      !Contains(position.pieces(Opponent(mover), kPawn), square - step) ||
      (position.occupied() & (Bit(square) | Bit(square + step)))) {
    parsed.dropped_en_passant = field;
    return kNoSquare;
  }
  return square;
}

bool ParseCounter(const std::string& field, int& counter) {
  return absl::SimpleAtoi(field, &counter) && counter >= 0 && counter <= kMaxCounter;
}

std::string BoardField(const Position& position) {
  std::string board;
  for (int rank = 7; rank >= 0; --rank) {
    for (int file = 0; file < 8; ++file) {
      const Square square = MakeSquare(file, rank);
      if (const PieceType type = position.TypeOn(square); type != kNoPiece) {
        const Color color = Contains(position.pieces(kWhite), square) ? kWhite : kBlack;
        board += LetterFor(color, PieceLetter(type));
      } else if (file > 0 && absl::ascii_isdigit(board.back())) {
        ++board.back();
      } else {
        board += '1';
      }
    }
    if (rank > 0) board += '/';
  }
  return board;
}

std::string CastlingField(const Position& position) {
  std::string rights;
  for (const Color color : {kWhite, kBlack}) {
    const Bitboard rooks = position.castling_rooks() & position.pieces(color);
    for (int file = 7; file >= 0; --file) {
      if (!(rooks & FileMask(file))) continue;
      const bool standard = FileOf(position.king(color)) == 4 && (file == 0 || file == 7);
      const char wing = file == 0 ? 'q' : 'k';
      rights += LetterFor(color, standard ? wing : static_cast<char>('a' + file));
    }
  }
  return rights.empty() ? "-" : rights;
}

}  // namespace

std::vector<std::string> ParsedFen::Notices() const {
  std::vector<std::string> notices;
  if (!dropped_rights.empty()) {
    notices.push_back("Ignoring the impossible castling rights " + dropped_rights);
  }
  if (!dropped_en_passant.empty()) {
    notices.push_back("Ignoring the impossible en passant square " + dropped_en_passant);
  }
  return notices;
}

absl::StatusOr<ParsedFen> ParseFen(std::string_view fen, bool chess960) {
  std::vector<std::string> fields =
      absl::StrSplit(std::string(fen), absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty());
  constexpr std::array kDefaults{"", "w", "-", "-", "0", "1"};
  if (fields.empty()) return Invalid("it is empty");
  if (fields.size() > kDefaults.size()) return Invalid("'", fields[6], "' follows the last field");
  fields.insert(fields.end(), kDefaults.begin() + fields.size(), kDefaults.end());

  ParsedFen parsed;
  RETURN_IF_ERROR(PlacePieces(fields[0], parsed.position));
  RETURN_IF_ERROR(CheckPieces(parsed.position));

  Position::State state;
  const std::string side = absl::AsciiStrToLower(fields[1]);
  if (side != "w" && side != "b") return Invalid("the side to move '", side, "' is not w or b");
  state.side_to_move = side == "w" ? kWhite : kBlack;
  if (const Color waiting = Opponent(state.side_to_move); parsed.position.InCheck(waiting)) {
    return Invalid(ColorName(waiting), "'s king is in check although ",
                   ColorName(state.side_to_move), " is to move");
  }
  ASSIGN_OR_RETURN(state.castling_rooks, ParseCastling(fields[2], chess960, parsed));
  ASSIGN_OR_RETURN(state.en_passant, ParseEnPassant(fields[3], state.side_to_move, parsed));
  if (!ParseCounter(fields[4], state.halfmove_clock) ||
      !ParseCounter(fields[5], state.fullmove_number)) {
    return Invalid("the move counters '", fields[4], " ", fields[5], "' are not numbers from 0 to ",
                   kMaxCounter);
  }
  parsed.position.SetState(state);
  return parsed;
}

absl::StatusOr<ParsedFen> ParseFenOfEitherKind(std::string_view fen) {
  absl::StatusOr<ParsedFen> standard = ParseFen(fen);
  if (!standard.ok() || standard->dropped_rights.empty()) return standard;
  absl::StatusOr<ParsedFen> shuffled = ParseFen(fen, /*chess960=*/true);
  if (!shuffled.ok() || !shuffled->dropped_rights.empty()) return standard;
  // One side's rights might have been left in by mistake, and fit by chance.
  const Bitboard rooks = shuffled->position.castling_rooks();
  return (rooks & RankMask(0)) && (rooks & RankMask(7)) ? shuffled : standard;
}

std::string ToFen(const Position& position) {
  const Square en_passant = position.en_passant();
  return absl::StrCat(BoardField(position), position.side_to_move() == kWhite ? " w " : " b ",
                      CastlingField(position), " ",
                      en_passant == kNoSquare ? "-" : SquareName(en_passant), " ",
                      position.halfmove_clock(), " ", position.fullmove_number());
}

const Position& StartPosition() {
  static const Position start = ParseFen(kStartFen)->position;
  return start;
}

}  // namespace chess
