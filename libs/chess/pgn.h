// A game as PGN holds it, and writing it out.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "chess/fen.h"
#include "chess/game.h"

namespace chess {

// What a PGN file says between moves. Text is kept as the file's bytes.
struct Annotation {
  enum Kind { kGlyph, kComment, kVariation };

  Kind kind;
  std::string text;  // "$2", or what stands between the braces or parentheses.
};

struct PgnMove {
  Move move;  // Legal, or null.
  std::vector<Annotation> annotations = {};
};

struct PgnGame {
  // Empty if there is none. The name may be in any case.
  std::string Tag(const std::string& name) const;
  // The game before that move, from the start or the last null move.
  Game Before(size_t move) const;

  std::vector<std::pair<std::string, std::string>> tags;
  Position start = StartPosition();
  bool chess960 = false;
  std::vector<Annotation> preamble;
  std::vector<PgnMove> moves;  // The main line.
  std::string result = "*";
  // Those of a line of EPD, by opcode in lower case, with the operands unquoted.
  std::map<std::string, std::vector<std::string>> operations;
};

// `move` may be null, unless the side to move is in check.
Position AfterMoveOrPass(const Position& position, Move move);
// No history reaches back past a null move.
void PlayOrPass(Game& game, Move move);

// Whether castling in this position needs the rules of Chess960.
bool IsChess960(const Position& position);

// A comment as PGN writes it. Braces within the text become parentheses.
std::string InBraces(const std::string& text);

// With move numbers, as the text of a variation.
std::string ToMovetext(Position position, const std::vector<Move>& moves);

// Adds the tags for the result and the start if they are missing. Ends in a blank line.
std::string ToPgn(const PgnGame& game);

}  // namespace chess
