// Forsyth-Edwards Notation: a position as one line of text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "chess/position.h"

namespace chess {

inline constexpr std::string_view kStartFen =
    "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1";

struct ParsedFen {
  // A line for the user on each thing that was dropped.
  std::vector<std::string> Notices() const;

  Position position;
  // What the FEN claims and the pieces' places rule out: the letters of castling rights, and an en
  // passant square.
  std::string dropped_rights;
  std::string dropped_en_passant;
};

// Every field after the board is optional. Castling rights may name a rook's file. `KQkq` mean the
// corner rooks of a king on the e-file or, with `chess960`, the outermost rooks.
absl::StatusOr<ParsedFen> ParseFen(std::string_view fen, bool chess960 = false);

// For files that may hold Chess960 without saying so: takes that reading if both sides have
// castling rights, and it alone keeps them all.
absl::StatusOr<ParsedFen> ParseFenOfEitherKind(std::string_view fen);

// Castling rights are `KQkq` for the standard squares, and file letters otherwise.
std::string ToFen(const Position& position);

const Position& StartPosition();

}  // namespace chess
