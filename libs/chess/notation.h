// Squares, pieces and moves as text: UCI's notation, and standard algebraic (SAN).
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "chess/position.h"

namespace chess {

std::string SquareName(Square square);
// kNoSquare unless `name` is like "e4".
Square ParseSquare(std::string_view name);

// Upper case.
char PieceLetter(PieceType type);
// Either case; kNoPiece for other characters.
PieceType PieceFromLetter(char letter);

// Castling is king-takes-rook with `chess960`, and also where e1g1 or e1c1 could not express it.
// The null move is "0000".
std::string ToUci(Move move, bool chess960);

// Returns the legal move that `text` names. Both spellings of castling are understood, and a
// promotion without a letter is to a knight, as in lc0.
std::optional<Move> ParseUci(const Position& position, std::string_view text);

// `move` must be legal.
std::string ToSan(const Position& position, Move move);

// Returns the one legal move that `text` names. Forgives missing or surplus capture signs, checks,
// annotations and disambiguation, and zeros in castling.
std::optional<Move> ParseSan(const Position& position, std::string_view text);

}  // namespace chess
